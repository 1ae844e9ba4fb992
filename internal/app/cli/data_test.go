package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/score"
)

type scoredFile struct {
	PerImage map[string]map[score.Metric]float64 `json:"per_image"`
	Scores   map[score.Metric]float64            `json:"scores"`
}

// The scores are pycocoevalcap 1.2's, for the same six predictions in each folder.
func TestPredictionsMeetTheirOwnReferences(t *testing.T) {
	t.Chdir("testdata/scoring")
	for dir, names := range map[string][2]string{
		"coco-id-wrong-image": {"preds.json", "refs.json"}, "coco-id-refused": {"preds.json", "refs.json"}, "karpathy-imgid": {"preds.json", "refs.json"},
		"rejected-captions": {"preds.json", "refs.json"}, "results-with-references": {"result.json", "result.json"}, "llava-answers": {"answers.jsonl", "refs.json"},
	} {
		got := asJSON[scoredFile](t, "score", dir+"/"+names[0], "--refs", dir+"/"+names[1], "--metrics", "quick")
		require.Len(t, got.PerImage, 6, dir)
		for metric, want := range map[score.Metric]float64{score.BLEU1: 0.947381, score.BLEU4: 0.489912, score.ROUGEL: 0.785391, score.CIDEr: 3.584836} {
			require.InDelta(t, want, got.Scores[metric], 1e-6, dir)
		}
	}
	require.Contains(t, caplab("score", "rejected-captions/preds.json", "--refs", "rejected-captions/refs.json", "--metrics", "quick").stderr, "6 of the references were skipped")

	t.Chdir("pred-two-columns")
	for _, file := range []string{"pred.csv", "pred.json"} {
		require.Equal(t, map[score.Metric]float64{score.CIDEr: 0}, asJSON[scoredFile](t, "score", file, "--refs", "refs.csv", "--metrics", "cider").Scores)
		require.InDelta(t, 10, asJSON[scoredFile](t, "score", file, "--refs", "refs.csv", "--metrics", "cider", "--caption-field", "caption").Scores[score.CIDEr], 1e-6)
	}
}

func TestDataOutLosesNoFileOfTheUsers(t *testing.T) {
	dir, other := t.TempDir(), t.TempDir()
	const rows = `{"file_name": "a.png", "text": "a dog", "artist": "me"}`
	annotations, mine := testenv.Write(t, dir, "train/metadata.jsonl", rows), testenv.Write(t, other, "vocabulary.json", "mine")
	testenv.Write(t, dir, "train/a.png", testenv.PNG(t, 1))

	require.Contains(t, caplab("data", dir, "--out", filepath.Dir(annotations), "--force").stderr, "is the folder that is being read")
	require.Contains(t, caplab("data", dir, "--out", other).stderr, "--force")
	require.NoFileExists(t, filepath.Join(other, "metadata.jsonl"))
	for path, want := range map[string]string{annotations: rows, mine: "mine"} {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, want, string(content))
	}
	require.Zero(t, caplab("data", dir, "--out", other, "--force").status)

	for range 2 {
		got := asJSON[account](t, "data", dir, "--out", filepath.Join(dir, "prep"))
		require.Equal(t, 1, got.Captions)
		require.Len(t, got.Sources, 1)
		require.Equal(t, []string{"text"}, got.Sources[0].Fields.Captions)
	}
	require.Contains(t, caplab("data", dir).stdout, `1 of 1 rows used; image names from "file_name"; captions from "text"`)
}
