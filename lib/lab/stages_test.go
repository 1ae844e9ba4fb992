package lab_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

func parents(t *testing.T, l lab.Lab, run *track.Run) (runs []*track.Run) {
	t.Helper()
	var details struct{ Parents []string }
	require.NoError(t, json.Unmarshal(run.Details, &details))
	for _, id := range details.Parents {
		parent, err := l.Store().Find(id)
		require.NoError(t, err)
		runs = append(runs, parent)
	}
	return runs
}

func TestStagesAndEnsembles(t *testing.T) {
	l, _ := newLab(t)
	e := tiny(t, 40, "name=best", "train.flip=true", "self_critical.epochs=1", "ensemble=2", "search.consensus=true")
	run, err := l.Train(t.Context(), e)
	require.NoError(t, err)
	require.Contains(t, run.Scores, "test")
	members := parents(t, l, run)
	require.Len(t, members, 2)
	base := parents(t, l, members[1])[0]
	require.Equal(t, "best-member-base", base.Name)
	require.Contains(t, members[1].Metrics, "train/reward")
	require.NotContains(t, members[1].Scores, "test", "only what was asked for is scored on the test split")
	require.NotContains(t, base.Scores, "test")
	photos, err := imagefile.Expand([]string{e.Data.Dir})
	require.NoError(t, err)

	t.Run("asked for again, every stage is found", func(t *testing.T) {
		again, err := l.Train(t.Context(), e)
		require.NoError(t, err)
		require.Equal(t, run.ID, again.ID)
		evaluation, err := l.EvaluateEnsemble(t.Context(), members, "val", lab.Options{Set: []string{"search.consensus=true"}})
		require.NoError(t, err)
		require.Equal(t, run.ID, evaluation.Source.Run)
		all, err := l.Store().List()
		require.NoError(t, err)
		require.Len(t, all, 5)
	})

	t.Run("an evaluation keeps thumbnails and attention", func(t *testing.T) {
		evaluation, err := results.Of(run, "val")
		require.NoError(t, err)
		samples, err := results.ReadSamples(run.Dir, evaluation)
		require.NoError(t, err)
		require.Len(t, samples, 4)
		require.NotEmpty(t, samples[0].Words)
		require.Len(t, samples[0].Attention, 4*len(samples[0].Words))
	})

	t.Run("runs of other encoders and decoders go together", func(t *testing.T) {
		unlike := tiny(t, 40, "name=other", "encoder.size=24", "score.splits=val")
		require.NoError(t, unlike.Set("decoder.name=lstm", "decoder.embedding=4", "decoder.hidden=8"))
		other, err := l.Train(t.Context(), unlike)
		require.NoError(t, err)
		evaluation, err := l.EvaluateEnsemble(t.Context(), []*track.Run{other, base}, "val", lab.Options{})
		require.NoError(t, err)
		mixed, err := l.Store().Find("other+best-member-base")
		require.NoError(t, err)
		require.Equal(t, mixed.ID, evaluation.Source.Run)
		require.NotContains(t, mixed.Scores, "test")

		_, err = l.EvaluateEnsemble(t.Context(), []*track.Run{other, run}, "val", lab.Options{})
		require.ErrorContains(t, err, "is an ensemble already")
	})

	t.Run("a run starts from another, and learns new words", func(t *testing.T) {
		captions := "image,caption\n"
		for _, photo := range photos {
			captions += filepath.Base(photo) + ",a crimson circle\n"
		}
		settings := []string{"name=mine", "train.init=" + base.ID, "data.captions=" + testenv.Write(t, t.TempDir(), "mine.csv", captions), "score.splits=val"}
		child, err := l.Train(t.Context(), tiny(t, 40, settings...))
		require.NoError(t, err)
		require.Equal(t, base.ID, parents(t, l, child)[0].ID)
		old, err := fileio.ReadJSON[[]string](filepath.Join(base.Dir, "vocabulary.json"))
		require.NoError(t, err)
		words, err := fileio.ReadJSON[[]string](filepath.Join(child.Dir, "vocabulary.json"))
		require.NoError(t, err)
		require.Equal(t, append(old, "crimson"), words)

		_, err = l.EvaluateEnsemble(t.Context(), []*track.Run{base, child}, "val", lab.Options{})
		require.ErrorContains(t, err, "know different words")
		for setting, message := range map[string]string{
			"decoder.width=16":     "needs the same encoder and decoder settings",
			"encoder.size=24":      "does not have the weights and preprocessing",
			"train.init=mine":      "the new run itself",
			"train.init=best":      "is an ensemble",
			"train.init=not-there": `train.init: no run "not-there"`,
		} {
			_, err = l.Train(t.Context(), tiny(t, 40, append(settings, setting)...))
			require.ErrorContains(t, err, message)
		}
	})

	t.Run("an ensemble captions without its members or its data", func(t *testing.T) {
		for _, member := range members {
			require.NoError(t, os.RemoveAll(member.Dir))
		}
		img, err := imagefile.Decode(photos[0])
		require.NoError(t, err)
		captioner, err := l.Captioner(t.Context(), run, lab.Options{Best: 5})
		require.NoError(t, err)
		defer captioner.Close()
		best, err := captioner.Answer(t.Context(), lab.Request{Path: photos[0]})
		require.NoError(t, err)
		require.Greater(t, len(best[0].Candidates), 3)
		captions, err := captioner.Caption(t.Context(), img)
		require.NoError(t, err)
		require.Equal(t, best[0].Candidates[0].Caption, captions[0])
	})
}
