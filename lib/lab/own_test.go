package lab_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/view/seeds"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

func TestARunKeepsItsSplitsAndNeverScoresWhatItTrainedOn(t *testing.T) {
	l, status := newLab(t)
	mine := newPhotos(t, 0, 20)
	e := mine.experiment("name=parent", "score.splits=val")
	data, err := dataset.Load(e.Data)
	require.NoError(t, err)
	idsOf := func(split string) (ids []string) {
		for _, image := range data.Split(split) {
			ids = append(ids, image.ID)
		}
		return ids
	}
	trained, tested := idsOf(dataset.Train), idsOf(dataset.Test)
	run, err := l.Train(t.Context(), e)
	require.NoError(t, err)
	pack, err := l.Pack(t.Context(), run, filepath.Join(t.TempDir(), "pack"), lab.PackOptions{})
	require.NoError(t, err)

	t.Run("added photos and copies change no split", func(t *testing.T) {
		mine.add(20, 60)
		mine.put("a-copy.png", mine.pictures[tested[0]])
		for _, options := range []lab.Options{{}, {Data: mine.dir}} {
			evaluation, err := l.Evaluate(t.Context(), run, "", options)
			require.NoError(t, err)
			require.Equal(t, tested, scoredImages(evaluation))
		}
		require.Contains(t, status.String(), "so in none: 41")
		require.Contains(t, find(t, l, run.ID).Scores, "test", "it is the run's own")
		evaluation, err := l.Evaluate(t.Context(), pack, "", lab.Options{Data: mine.dir})
		require.NoError(t, err)
		require.Equal(t, tested, scoredImages(evaluation))
	})

	// Another folder has two of the training pictures under other names.
	theirs := newPhotos(t, 100, 108)
	theirs.put("x.png", mine.pictures[trained[0]])
	theirs.put("y.png", mine.pictures[trained[1]])
	mixed, spoilt := theirs.list("test", "x.png", "y.png", "p100.png", "p101.png"), theirs.list("test", "x.png", "y.png")

	t.Run("on other data, a run and its pack leave them out", func(t *testing.T) {
		for _, model := range []*track.Run{run, pack} {
			evaluation, err := l.Evaluate(t.Context(), model, "", lab.Options{Data: theirs.dir, Set: []string{mixed}})
			require.NoError(t, err)
			require.Equal(t, []string{"p100.png", "p101.png"}, scoredImages(evaluation))
			require.Equal(t, 2, evaluation.Source.TrainedOn)
			_, err = l.Evaluate(t.Context(), model, "", lab.Options{Data: theirs.dir, Set: []string{spoilt}})
			require.ErrorContains(t, err, "trained on all 2 test images")
		}
	})

	t.Run("so do its descendants, even when it is gone", func(t *testing.T) {
		val := theirs.list("val", "p102.png", "p103.png")
		_, err := l.Train(t.Context(), theirs.experiment("name=child", "train.init="+pack.Dir, val, spoilt))
		require.ErrorContains(t, err, "trained on all 2 test images")
		child, err := l.Train(t.Context(), theirs.experiment("name=child", "train.init="+pack.Dir, val, mixed))
		require.NoError(t, err)
		evaluation, err := results.Of(child, "test")
		require.NoError(t, err)
		require.Equal(t, []string{"p100.png", "p101.png"}, scoredImages(evaluation))

		require.NoError(t, os.RemoveAll(pack.Dir))
		everything := mine.list("test", mine.names()...)
		evaluation, err = l.Evaluate(t.Context(), child, "test", lab.Options{Data: mine.dir, Set: []string{everything}})
		require.NoError(t, err)
		require.Equal(t, slices.DeleteFunc(mine.names(), func(name string) bool { return slices.Contains(trained, name) }), scoredImages(evaluation))
	})

	t.Run("an ensemble leaves out what any member trained on", func(t *testing.T) {
		other, err := l.Train(t.Context(), mine.experiment("name=other", "score.splits=val", "train.init="+run.ID,
			mine.list("train", slices.Concat(trained, tested[1:2])...), mine.list("val", idsOf(dataset.Val)...)))
		require.NoError(t, err)
		evaluation, err := l.EvaluateEnsemble(t.Context(), []*track.Run{run, other}, "test", lab.Options{})
		require.NoError(t, err)
		require.Equal(t, slices.Delete(slices.Clone(tested), 1, 2), scoredImages(evaluation))
	})
}

func TestEditedDecoderCodeIsRefusedAndIsNoSeed(t *testing.T) {
	l, _ := newLab(t)
	mine := newPhotos(t, 0, 10)
	e := mine.experiment("score.splits=val")
	first, err := l.Train(t.Context(), e)
	require.NoError(t, err)
	require.NoError(t, e.Set("seed=2", "score.splits=val,test"))
	second, err := l.Train(t.Context(), e)
	require.NoError(t, err)
	pack, err := l.Pack(t.Context(), first, filepath.Join(t.TempDir(), "pack"), lab.PackOptions{})
	require.NoError(t, err)

	registerSum(graph.Sigmoid)
	const refusal = "the code of decoder sum has changed since run "
	_, err = l.Evaluate(t.Context(), first, "test", lab.Options{})
	require.ErrorContains(t, err, refusal+first.ID)
	require.Equal(t, 1, evaluations(t, first), "nothing is stored")
	_, err = l.Captioner(t.Context(), pack, lab.Options{})
	require.ErrorContains(t, err, refusal)
	_, err = l.EvaluateEnsemble(t.Context(), []*track.Run{first, second}, "val", lab.Options{})
	require.ErrorContains(t, err, refusal)

	e.Seed = 3
	edited, err := l.Train(t.Context(), e)
	require.NoError(t, err)
	groups := seeds.Groups([]*track.Run{first, second, edited})
	require.Len(t, groups, 2)
	require.Equal(t, []*track.Run{first, second}, groups[0].Runs)
}
