package lab_test

import (
	"bytes"
	"image/png"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// The run in testdata was written by the first release. It is never made anew:
// every later release must open it whole, and compute what that one did.
func TestARunOfFormat1Opens(t *testing.T) {
	run, err := track.ReadRun("testdata/format-1")
	require.NoError(t, err)
	require.Equal(t, []string{"fixture"}, run.Tags)
	points, err := run.Points()
	require.NoError(t, err)
	require.Len(t, points["train/loss"], 72)
	require.EqualValues(t, run.Metrics["val/loss"].Last, points["val/loss"][2].Value)

	type epochCaption struct {
		Caption string `parquet:"caption"`
	}
	captions, err := track.ReadTable[epochCaption](run, "captions")
	require.NoError(t, err)
	require.Len(t, captions, 3*6)

	evaluation, err := results.Of(run, "val")
	require.NoError(t, err)
	require.Equal(t, run.Scores["val"]["cider"], evaluation.Scores[score.CIDEr])
	require.InDelta(t, evaluation.Intervals[score.CIDEr].High, evaluation.Result.Intervals(score.Bootstrap{})[score.CIDEr].High, 1e-9)

	l, _ := newLab(t)
	captioner, err := l.Captioner(t.Context(), run, lab.Options{Checkpoint: "last"})
	require.NoError(t, err)
	defer captioner.Close()
	img, err := png.Decode(bytes.NewReader(testenv.PNG(t, 1)))
	require.NoError(t, err)
	caption, gazes, err := captioner.Attend(t.Context(), img)
	require.NoError(t, err)
	require.Equal(t, "a green circle", caption)
	require.InDeltaSlice(t, []float32{0.194016, 0.232796, 0.244989, 0.328199}, slices.Concat(gazes[1].Weights...), 1e-4)
}
