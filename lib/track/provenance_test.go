package track

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
)

func TestEachAttemptRecordsItsCodeAndNoEnvironment(t *testing.T) {
	program, repository, store := testenv.Program(t, nil, "git"), t.TempDir(), Open(t.TempDir())
	t.Chdir(repository)
	t.Setenv("API_TOKEN", "a-secret-value")
	t.Setenv("GIT_CONFIG_GLOBAL", testenv.Write(t, t.TempDir(), "config", "[user]\nname=test\nemail=test@example.com\n[color]\nui=always\n"))
	git := func(args ...string) string {
		return strings.TrimSpace(string(must(exec.Command(program, args...).Output())))
	}
	git("init", "--quiet")
	run := finish(t, create(t, store, "traced"), Interrupted)
	again := func(content string) Attempt {
		testenv.Write(t, repository, "model.go", content)
		run = finish(t, must(run.Resume("")), Interrupted)
		return run.Attempts[len(run.Attempts)-1]
	}
	read := func(name string) string { return string(must(os.ReadFile(filepath.Join(run.Dir, name)))) }
	require.Empty(t, run.Attempts[0].Commit, "there is none yet")
	require.Equal(t, os.Args, run.Attempts[0].Command)
	require.Contains(t, read(run.Attempts[0].Modules), "github.com/caplab/caplab")

	testenv.Write(t, repository, "model.go", "old\n")
	git("add", ".")
	git("commit", "--quiet", "--message", "First")
	clean := again("old\n")
	require.Equal(t, git("rev-parse", "HEAD"), clean.Commit)
	require.Empty(t, clean.Diff)

	changed := again("new\n")
	require.False(t, changed.DiffCut)
	git("checkout", "--quiet", ".")
	git("apply", filepath.Join(run.Dir, changed.Diff))
	require.Equal(t, "new\n", string(must(os.ReadFile("model.go"))))

	huge := again(strings.Repeat("a line\n", maxDiff))
	require.True(t, huge.DiffCut)
	require.Len(t, read(huge.Diff), maxDiff)
	require.Less(t, len(read(runFile)), 4<<10)

	require.NoError(t, fs.WalkDir(os.DirFS(run.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		require.True(t, entry.IsDir() || !strings.Contains(read(name), "a-secret-value"), name)
		return err
	}))
}

func TestTheMachinesUseIsLoggedAndOutlivesARewind(t *testing.T) {
	fake := testenv.Write(t, t.TempDir(), "nvidia-smi", "#!/bin/sh\necho '0, 87, 1234'\necho '1, [N/A], 5'\n")
	require.NoError(t, os.Chmod(fake, 0o755))
	t.Setenv("PATH", filepath.Dir(fake))
	store := Open(t.TempDir())
	onCPU, w := must(store.Create(Spec{Device: "cpu"})), must(store.Create(Spec{Device: "cuda"}))
	w.Log("a", 7, 0.5, 1)
	logged := func(w *Writer, name string) bool { return must(ReadRun(w.Dir())).Metrics[name].Count > 0 }
	require.Eventually(t, func() bool {
		return logged(w, "system/gpu1_memory_mib") && logged(onCPU, "system/memory_mib")
	}, time.Minute, 20*time.Millisecond)
	require.Equal(t, Mark{"a": 1}, must(w.Sync()))
	require.NoError(t, w.Rewind(nil))

	points := must(finish(t, w, Finished).Points())
	require.Len(t, points, 5)
	require.InDelta(t, 87, points["system/gpu0_percent"][0].Value, 0)
	require.InDelta(t, 1234, points["system/gpu0_memory_mib"][0].Value, 0)
	require.Greater(t, points["system/memory_mib"][0].Value, 1.0)
	require.EqualValues(t, 7, points["system/cpu_percent"][0].Step)
	require.Len(t, finish(t, onCPU, Finished).Metrics, 2)
}

func TestBuildsWithoutCgo(t *testing.T) {
	list := exec.Command("go", "list", "-deps", "-f", "{{if and .CgoFiles (not .Standard)}}{{.ImportPath}}{{end}}", ".")
	require.Empty(t, strings.TrimSpace(string(must(list.Output()))))
}
