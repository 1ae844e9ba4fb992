package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

// filesOf returns the content of each file under dir.
func filesOf(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	}))
	return files
}

func TestPack(t *testing.T) {
	tiny := testenv.Shared(t, "golden/encoders/tiny-clip")
	mine, theirs := t.TempDir(), t.TempDir()
	scenes, weights, photo := filepath.Join(mine, "scenes"), filepath.Join(mine, "clip"), testenv.Write(t, theirs, "a.png", testenv.PNG(t, 1))
	require.NoError(t, dataset.DrawScenes(scenes, 40, 1))
	require.NoError(t, os.CopyFS(weights, os.DirFS(tiny)))
	t.Setenv("CAPLAB_RUNS", filepath.Join(mine, "runs"))
	train := []string{"train", "demo-small", "--data", scenes, "--set", "encoder.name=" + weights, "--set", "encoder.grid=0", "--set", "train.epochs=1"}
	first := asJSON[track.Run](t, append(train, "--set", "train.average=0.5", "--set", "name=first")...)
	second := asJSON[track.Run](t, append(train, "--set", "seed=2")...)
	ensemble := asJSON[results.Evaluation](t, "eval", first.ID, second.ID).Source.Run

	want := map[string][]captioned{}
	for name, id := range map[string]string{"one": first.ID, "both": ensemble} {
		want[name] = asJSON[[]captioned](t, "caption", id, photo, "--best", "3")
		require.Greater(t, len(want[name][0].Best), 1)
		pack := asJSON[track.Run](t, "pack", id, "--with-encoder", "--out", filepath.Join(theirs, "runs", name))
		require.NotEmpty(t, pack.Scores["test"])
		files := filesOf(t, pack.Dir)
		require.Len(t, files, 8, "the card, the record, the words, the images' digests, the weights, and the encoder's three")
		for file, content := range files {
			require.NotContains(t, content, mine, file)
			require.NotContains(t, content, "optimizer.", file)
		}
	}
	bare := asJSON[track.Run](t, "pack", first.ID, "--out", filepath.Join(theirs, "bare")).Dir
	require.Contains(t, caplab("pack", first.ID, "--out", bare).stderr, "is already there")
	require.Contains(t, caplab("pack", first.ID, "--checkpoint", "9", "--out", bare+"2").stderr, "no checkpoint of epoch 9")
	left, err := os.ReadDir(theirs)
	require.NoError(t, err)
	require.Len(t, left, 3, "a pack that failed leaves nothing")

	t.Log("a colleague has neither the run, the data nor the encoder")
	require.NoError(t, os.Rename(scenes, filepath.Join(theirs, "scenes")))
	require.NoError(t, os.RemoveAll(mine))
	t.Setenv("CAPLAB_RUNS", "")
	t.Chdir(theirs)
	for name, captions := range want {
		require.Equal(t, captions, asJSON[[]captioned](t, "caption", name, photo, "--best", "3"))
	}
	require.Equal(t, want["one"], asJSON[[]captioned](t, "caption", "bare", photo, "--best", "3", "--set", "encoder.name="+tiny))
	for _, args := range [][]string{{"runs"}, {"runs", "show", "one"}, {"report"}, {"export", "--out", "tables"}} {
		o := caplab(args...)
		require.Zero(t, o.status, o.stderr)
	}
	require.Contains(t, caplab("eval", "one").stderr, "--data")
	require.Equal(t, first.Scores["test"]["cider"], asJSON[results.Evaluation](t, "eval", "one", "--data", "scenes").Scores["cider"])
}
