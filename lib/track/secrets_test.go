package track

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/secret"
	"github.com/caplab/caplab/internal/testenv"
)

func TestACommandIsRecordedWithoutItsSecrets(t *testing.T) {
	const harmless = "train --max-tokens 20 --tokenizer bpe --set train.epochs=3 --keyword a --author b --path c https://example.com:8080/a me@example.com"
	defer func(args []string) { os.Args = args }(os.Args)
	for command, want := range map[string]string{
		harmless:               harmless,
		"--token X --epochs 3": "--token *** --epochs 3",
		"-hfToken -X --api-key=X --WANDB_API_KEY X":  "-hfToken *** --api-key=*** --WANDB_API_KEY ***",
		"--set hf_token=X --set=a=1,db.password=X,Y": "--set hf_token=*** --set=a=1,db.password=***",
		"--use-auth --seed 1":                        "--use-auth --seed 1",
		`--options {"client_secret":"X"}`:            `--options {"client_secret":***`,
		"--db=postgres://me:X@Y/Z@example.com/db":    "--db=postgres://***@example.com/db",
		"https://X@example.com/a?b=1&sig=X":          "https://***@example.com/a?b=1&sig=***",
	} {
		os.Args = strings.Fields(command)
		require.Equal(t, strings.Fields(want), must(newAttempt(t.TempDir(), 1, "")).Command)
	}
}

func TestTheDiffHasSourceAndExperimentsOnly(t *testing.T) {
	program, repository := testenv.Program(t, nil, "git"), t.TempDir()
	git := func(args ...string) {
		printed, err := exec.Command(program, append([]string{"-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...).CombinedOutput()
		require.NoError(t, err, string(printed))
	}
	kept := map[string]string{"a model*.go": "", "sub/token.go": "", "go.mod": "", "experiments/a.yaml": "", "tiny.yml": "train:\n"}
	private := map[string]string{
		".env": "", "prod.env": "", "secrets.yaml": "train:\n", "config.yaml": "", "keys.json": "", "env.sh": "", "notes.ipynb": "", "data.csv": "",
		"credentials.go": "", "experiments/b.yaml": "hf_token: ", "zz.yaml": "train:\napi_key: ",
	}
	write := func(files map[string]string, value string) {
		for name, start := range files {
			testenv.Write(t, repository, name, start+value+"\n")
		}
	}
	write(kept, "old")
	write(private, "old")
	git("init", "--quiet")
	git("add", "--force", ".")
	git("commit", "--quiet", "--message", "First")
	t.Chdir(filepath.Join(repository, "sub"))

	write(private, "hunter2")
	diff, _ := uncommitted()
	require.Empty(t, diff)

	write(kept, "new")
	diff, _ = uncommitted()
	require.NotContains(t, diff, "hunter2")
	git("checkout", "--quiet", ".")
	git("apply", testenv.Write(t, t.TempDir(), "diff", diff))
	for name, start := range kept {
		require.Equal(t, start+"new\n", string(must(os.ReadFile(filepath.Join(repository, name)))))
	}
}

func FuzzWithoutSecrets(f *testing.F) {
	f.Add("--set", "a=b://c:d@e")
	f.Fuzz(func(t *testing.T, before, value string) {
		safe := secret.MaskCommand([]string{before, "--token=" + value})
		require.Equal(t, "--token="+"***", safe[1])
	})
}
