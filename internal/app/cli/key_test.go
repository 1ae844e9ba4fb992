package cli

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

// twoEncoders returns the folders of tiny encoders of one width, whose weights have opposite signs.
func twoEncoders(t *testing.T) (a, b string) {
	a, err := filepath.Abs("../../model/vision/testdata/folders/siglip-vision")
	require.NoError(t, err)
	b = t.TempDir()
	require.NoError(t, os.CopyFS(b, os.DirFS(a)))
	weights := []byte(contentOf(t, filepath.Join(b, "model.safetensors")))
	for i := 8 + binary.LittleEndian.Uint64(weights) + 3; i < uint64(len(weights)); i += 4 {
		weights[i] ^= 0x80
	}
	testenv.Write(t, b, "model.safetensors", weights)
	return a, b
}

func TestAnEncoderNeverGetsAnothersCaptionsOrScores(t *testing.T) {
	a, b := twoEncoders(t)
	newStudio(t, 0)
	require.NoError(t, dataset.DrawScenes("D", 60, 1))
	succeeds(t, "embed", a, "D", "--out", "f.npy")
	run := asJSON[track.Run](t, "train", "demo-small", "--data", "D", "--set", "data.features=f.npy", "--set", "encoder.name="+a, "--set", "train.epochs=8", "--set", "score.metrics=quick")
	photos, err := dataset.FindImages("D")
	require.NoError(t, err)

	caption := func(encoder string) []captioned {
		return asJSON[[]captioned](t, "caption", run.ID, photos[0], photos[1], "--set", "encoder.name="+encoder)
	}
	withA, withB := caption(a), caption(b)
	require.NotEqual(t, withA, withB)
	require.Equal(t, withA, caption(a))

	evaluate := func(encoder string) results.Evaluation {
		return asJSON[results.Evaluation](t, "eval", run.ID, "--set", "data.features=", "--set", "encoder.name="+encoder)
	}
	ofA, ofB := evaluate(a), evaluate(b)
	require.NotEqual(t, ofA.Key, ofB.Key)
	require.NotEqual(t, ofA.Scores, ofB.Scores)
	require.Contains(t, ofB.Source.Overrides, "encoder.name="+b)
	require.Equal(t, ofA.Key, evaluate(a).Key)
	require.Contains(t, fails(t, "eval", run.ID, "--set", "encoder.name="+b), "no encoder is used while data.features stands in for it")
}

func TestWhatACommandCannotHonourIsRefused(t *testing.T) {
	s := newStudio(t, 8)
	s.captionByHand("D/captions.csv", 0, 8)
	succeeds(t, s.trainArgs()...)
	succeeds(t, "pack", "your-own", "--out", "adapter")
	require.NoError(t, os.Remove("adapter/run.json"))
	for _, c := range []struct {
		why  string
		args []string
	}{
		{"nowhere/adapter_config.json", s.captionArgs("D", "--set", "train.init=nowhere")},
		{"has no checkpoint 7", s.captionArgs("D", "--checkpoint", "7")},
		{"lora.rank=4 would have no effect", s.captionArgs("D", "--set", "lora.rank=4")},
		{"needs the training captions of a run", s.captionArgs("D", "--set", "search.consensus=true")},
		{"a prompt was given twice", s.captionArgs("D", "--prompt", "Why?", "--set", "model.prompt=How?")},
		{"did you mean search.beam?", s.captionArgs("D", "--set", "beam=2")},
		{"train.init=adapter would have no effect", []string{"caption", "your-own", "D", "--set", "train.init=adapter"}},
		{"score.protocol=nltk would have no effect", []string{"caption", "your-own", "D", "--set", "score.protocol=nltk"}},
		{"no attention to show", []string{"caption", "your-own", "D", "--attention", "--json"}},
		{"score.splits=val would have no effect", []string{"eval", "your-own", "--set", "score.splits=val"}},
		{"would change a model that is already trained", []string{"eval", "your-own", "--set", "data.max_words=5"}},
		{"train.epochs=3 would have no effect", []string{"data", "D", "--set", "train.epochs=3"}},
		{"search.beam=3 would have no effect", []string{"embed", "any", "D", "--set", "search.beam=3"}},
	} {
		require.Contains(t, fails(t, c.args...), c.why)
	}
}

func TestAnEvaluationIsOfItsPrecisionAndItsPrompt(t *testing.T) {
	s := newStudio(t, 12)
	s.captionByHand("D/captions.csv", 0, 12)
	run := asJSON[track.Run](t, s.trainArgs("--set", "data.test_share=0.2", "--set", "score.splits=val")...)
	evaluate := func(args ...string) results.Evaluation {
		return asJSON[results.Evaluation](t, append([]string{"eval", run.ID}, args...)...)
	}
	for _, split := range []string{"val", "test"} { // the run has its own evaluation of one, and not yet of the other
		coarse, exact := evaluate("--split", split, "--precision", "bfloat16"), evaluate("--split", split, "--precision", "float32")
		require.Equal(t, []string{"bfloat16", "float32"}, []string{coarse.Source.Model.Precision, exact.Source.Model.Precision})
		require.Equal(t, []string{"precision=bfloat16"}, coarse.Source.Overrides)
		own, err := results.Of(&run, split)
		require.NoError(t, err)
		require.Equal(t, own.Key, exact.Key)
		require.NotEqual(t, own.Key, coarse.Key)
	}

	asked := evaluate("--prompt", "Why?")
	require.Equal(t, []string{"model.prompt=Why?"}, asked.Source.Overrides)
	require.Equal(t, asked.Key, evaluate("--set", "model.prompt=Why?").Key)
	stored, err := results.Find(run.Dir, func(e *results.Evaluation) bool { return e.Key == asked.Key })
	require.NoError(t, err)
	direct := asJSON[[]captioned](t, "caption", run.ID, filepath.Join("D", stored.Items[0].ID), "--prompt", "Why?")
	require.Equal(t, stored.Items[0].Caption, direct[0].Caption)
	require.Negative(t, direct[0].LogProb)
	shown := succeeds(t, "runs", "show", run.ID).stdout
	require.Contains(t, shown, "precision=bfloat16")
	require.Contains(t, shown, "model.prompt=Why?")
}
