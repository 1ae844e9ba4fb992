package lab_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

func newLab(t *testing.T) (lab.Lab, *bytes.Buffer) {
	t.Helper()
	status := new(bytes.Buffer)
	return lab.Lab{Runs: t.TempDir(), Device: "cpu", Status: status}, status
}

// tiny is an experiment on count scenes that trains in a moment.
func tiny(t *testing.T, count int, overrides ...string) experiment.Experiment {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, dataset.DrawScenes(dir, count, 1))
	e, err := experiment.Load("demo-small", append([]string{
		"data.dir=" + dir, "encoder.size=16", "encoder.width=8", "encoder.grid=2", "decoder.width=8", "train.epochs=2",
	}, overrides...)...)
	require.NoError(t, err)
	return e
}

func evaluations(t *testing.T, run *track.Run) int {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join(run.Dir, "evals"))
	require.NoError(t, err)
	return len(entries)
}

func TestALabsLife(t *testing.T) {
	l, status := newLab(t)
	e := tiny(t, 40)
	run, err := l.Train(t.Context(), e)
	require.NoError(t, err)
	require.Equal(t, track.Finished, run.Status)
	require.Equal(t, "cpu", run.Attempts[0].Device)
	require.Equal(t, 2, run.Metrics["val/cider"].Count)
	require.Contains(t, run.Scores["test"], "object_f1")
	log, err := os.ReadFile(filepath.Join(run.Dir, "log.txt"))
	require.NoError(t, err)
	require.Contains(t, string(log), "32 train, 4 val and 4 test images")
	require.Contains(t, string(log), "epoch 2/2 val:")

	t.Run("the same work under another name, in another folder, is the same run", func(t *testing.T) {
		again, err := l.Train(t.Context(), tiny(t, 40, "name=other", "tags=x"))
		require.NoError(t, err)
		require.Equal(t, run.ID, again.ID)
		require.Equal(t, run.Scores, again.Scores)
		require.Contains(t, status.String(), "has already finished this experiment")
		require.Equal(t, 2, evaluations(t, run))
	})

	t.Run("another beam is another evaluation", func(t *testing.T) {
		again, err := l.Train(t.Context(), tiny(t, 40, "search.beam=1", "search.max_words=1", "score.splits=val"))
		require.NoError(t, err)
		require.Equal(t, run.ID, again.ID)
		require.Equal(t, 3, evaluations(t, run))
		evaluation, err := results.Of(again, "val")
		require.NoError(t, err)
		require.InDelta(t, 1, evaluation.Health.MeanLength, 0)
	})

	t.Run("a stored evaluation is scored again without the model or the data", func(t *testing.T) {
		stored, err := results.Of(run, "test")
		require.NoError(t, err)
		require.Equal(t, stored.Intervals, stored.Result.Intervals(score.Bootstrap{}), "its statistics came back whole")
		options := score.Options{Protocol: score.NLTK, Metrics: []score.Metric{score.BLEU1, score.ObjectF1}}
		rescored, err := stored.Rescore(t.Context(), options)
		require.NoError(t, err)
		evaluated, err := l.Evaluate(t.Context(), run, "", lab.Options{Set: []string{"score.protocol=nltk", "score.metrics=bleu1,object_f1"}})
		require.NoError(t, err)
		require.Equal(t, stored.Source.Decoding, evaluated.Source.Decoding)
		require.Equal(t, evaluated.Scores, rescored.Scores)

		c := results.Compare([]results.Entry{{Name: "coco", Run: run, Evaluation: stored}, {Name: "nltk", Evaluation: rescored}})
		require.Contains(t, strings.Join(c.Warnings, "\n"), "protocol")
	})

	t.Run("a trained model cannot be changed", func(t *testing.T) {
		_, err := l.Evaluate(t.Context(), run, "val", lab.Options{Set: []string{"decoder.layers=3"}})
		require.ErrorContains(t, err, "would change a model that is already trained")
	})

	t.Run("a copy of the run captions from several goroutines as it did when scored", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "copy")
		require.NoError(t, os.CopyFS(dir, os.DirFS(run.Dir)))
		copied, err := l.Store().Find(dir)
		require.NoError(t, err)
		captioner, err := lab.Lab{Device: "cpu", Status: io.Discard}.Captioner(t.Context(), copied, lab.Options{})
		require.NoError(t, err)
		defer captioner.Close()
		stored, err := results.Of(copied, "test")
		require.NoError(t, err)
		var group errgroup.Group
		var img image.Image
		for _, item := range stored.Items {
			img, err = imagefile.Decode(filepath.Join(e.Data.Dir, "images", item.ID))
			require.NoError(t, err)
			mine := img
			group.Go(func() error {
				captions, err := captioner.Caption(t.Context(), mine)
				if err == nil && captions[0] != item.Caption {
					err = fmt.Errorf("%s is now %q, and was %q", item.ID, captions[0], item.Caption)
				}
				return err
			})
		}
		require.NoError(t, group.Wait())

		caption, gazes, err := captioner.Attend(t.Context(), img)
		require.NoError(t, err)
		require.Len(t, gazes, len(strings.Fields(caption)))
		require.InDelta(t, 1, gazes[0].Weights[0][0]+gazes[0].Weights[0][1]+gazes[0].Weights[1][0]+gazes[0].Weights[1][1], 1e-5)
	})

	t.Run("a changed image makes another run", func(t *testing.T) {
		testenv.Write(t, e.Data.Dir, "images/scene-00003.png", testenv.PNG(t, 1))
		stopped, stop := context.WithCancel(t.Context())
		l.Status = stopAt{"run ", stop}
		other, err := l.Train(stopped, e)
		require.ErrorIs(t, err, context.Canceled)
		require.NotEqual(t, run.ID, other.ID)
		require.Equal(t, track.Interrupted, other.Status)
	})
}

// stopAt calls stop when a line that starts so is written.
type stopAt struct {
	prefix string
	stop   func()
}

func (s stopAt) Write(line []byte) (int, error) {
	if bytes.HasPrefix(line, []byte(s.prefix)) {
		s.stop()
	}
	return len(line), nil
}

// onFeatures is an experiment on three images, of which it has only the features.
func onFeatures(t *testing.T, overrides ...string) experiment.Experiment {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, "f.ids.txt", "a\nb\nc\n")
	e, err := experiment.Load("flickr8k", append([]string{
		"data.captions=" + testenv.Write(t, dir, "c.csv", "a.jpg,one two three four\nb.jpg,one two three four\nc.jpg,one two three four\n"),
		"data.features=" + testenv.Write(t, dir, "f.npy", testenv.NPY("<f4", "(3, 2)", []float32{1, 2, 3, 4, 5, 6})),
		"data.max_words=2", "decoder.name=lstm", "decoder.embedding=4", "decoder.hidden=4", "train.epochs=3", "score.metrics=quick",
	}, overrides...)...)
	require.NoError(t, err)
	return e
}

func TestThreeImagesTrainOrSayWhyNot(t *testing.T) {
	l, status := newLab(t)
	_, err := l.Train(t.Context(), onFeatures(t))
	require.ErrorContains(t, err, "no word occurs 3 times in the training captions; lower data.min_count")

	run, err := l.Train(t.Context(), onFeatures(t, "data.min_count=1"))
	require.NoError(t, err)
	require.Contains(t, run.Scores["test"], "bleu1")
	require.NotContains(t, run.Scores["test"], "cider")
	require.Contains(t, status.String(), "CIDEr is undefined for a single val image")
	require.Contains(t, status.String(), "training captions cut at data.max_words (2): 1")

	forced, err := l.TrainAgain(t.Context(), onFeatures(t, "data.min_count=1"))
	require.NoError(t, err)
	require.NotEqual(t, run.ID, forced.ID)
	require.Equal(t, run.Fingerprint, forced.Fingerprint)
}

func TestADivergedRunFailsAndIsNeverReused(t *testing.T) {
	l, _ := newLab(t)
	e := onFeatures(t, "data.min_count=1", "train.learning_rate=1e38")
	first, err := l.Train(t.Context(), e)
	require.ErrorIs(t, err, train.ErrDiverged)
	require.Equal(t, track.Failed, first.Status)
	require.Regexp(t, `became (NaN|.Inf) at step \d`, first.Error)
	second, err := l.Train(t.Context(), e)
	require.ErrorIs(t, err, train.ErrDiverged)
	require.NotEqual(t, first.ID, second.ID)
}

func TestFineTuningChangesTheEncoderAndIsPinnedToIt(t *testing.T) {
	weights := filepath.Join(t.TempDir(), "clip")
	require.NoError(t, os.CopyFS(weights, os.DirFS(testenv.Shared(t, "golden/encoders/tiny-clip"))))
	l, _ := newLab(t)
	run, err := l.Train(t.Context(), tiny(t, 12, "encoder.name="+weights, "encoder.tune=1", "train.encoder_learning_rate=1e-4", "score.splits="))
	require.NoError(t, err)

	read := func(path, prefix string) []float32 {
		scope := nn.NewScope(0)
		bias := scope.Param(prefix+"vision_model.encoder.layers.1.mlp.fc2.bias", nn.Constant(0), 32)
		_, err := scope.Load(path)
		require.NoError(t, err)
		return bias.Floats()
	}
	before, after := read(filepath.Join(weights, "model.safetensors"), ""), read(filepath.Join(run.Dir, "checkpoints/last.safetensors"), "encoder.tuned.")
	require.NotEqual(t, before, after)
	require.InDeltaSlice(t, before, after, 2e-4, "two steps of Adam, at the encoder's own rate")

	content, err := os.ReadFile(filepath.Join(weights, "model.safetensors"))
	require.NoError(t, err)
	content[len(content)-4] ^= 1
	testenv.Write(t, weights, "model.safetensors", content)
	_, err = l.Captioner(t.Context(), run, lab.Options{})
	require.ErrorContains(t, err, "does not have the weights and preprocessing")
}

// A small model must learn from real features what the images show: its captions
// must score far better on their own images than on the next ones.
func TestLearnsFlickr8kFromPrecomputedFeatures(t *testing.T) {
	e, err := experiment.Load("flickr8k",
		"data.dir="+testenv.Shared(t, "data/flickr8k"), "data.features="+testenv.Shared(t, "features/flickr8k-siglip.npy"),
		"data.min_count=30", "data.max_words=15", "decoder.width=64", "decoder.layers=1", "decoder.heads=2", "decoder.dropout=0",
		"train.epochs=1", "train.batch=16", "train.learning_rate=5e-3", "score.metrics=quick", "score.splits=val")
	require.NoError(t, err)
	l, _ := newLab(t)
	run, err := l.Train(t.Context(), e)
	require.NoError(t, err)
	evaluation, err := results.Of(run, "val")
	require.NoError(t, err)
	for i, next := range evaluation.Items[1:] {
		evaluation.Items[i].Caption = next.Caption
	}
	shifted, err := evaluation.Rescore(t.Context(), score.Options{Metrics: []score.Metric{score.CIDEr}})
	require.NoError(t, err)
	t.Logf("CIDEr is %.3f, and %.3f on the wrong images", run.Scores["val"]["cider"], shifted.Scores[score.CIDEr])
	require.Greater(t, run.Scores["val"]["cider"], 3*shifted.Scores[score.CIDEr])
}

func TestPrecisionIsTheLabsOrElseTheEnvironmentsOrElseTheDevices(t *testing.T) {
	for _, c := range []struct{ own, environment, want nn.Precision }{
		{"", "", nn.Float32},
		{"", nn.BFloat16, nn.BFloat16},
		{nn.Float32, nn.BFloat16, nn.Float32},
	} {
		t.Setenv("CAPLAB_PRECISION", string(c.environment))
		device, err := lab.Lab{Device: "cpu", Precision: c.own}.OpenDevice(t.Context())
		require.NoError(t, err)
		require.Equal(t, c.want, device.Precision(), "%+v", c)
	}
	t.Setenv("CAPLAB_PRECISION", "fp16")
	_, err := lab.Lab{Device: "cpu"}.OpenDevice(t.Context())
	require.ErrorContains(t, err, `"fp16" should be float32 or bfloat16`)
}
