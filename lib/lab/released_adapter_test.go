package lab_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
)

func adapterExperiment(t *testing.T, settings ...string) experiment.Experiment {
	t.Helper()
	e, err := experiment.Load("your-own", append([]string{
		"data.dir=data", "model.name=model", "data.max_words=16", "lora.rank=2", "data.val_share=0.25", "score.metrics=quick", "train.learning_rate=1e-2",
	}, settings...)...)
	require.NoError(t, err)
	return e
}

func TestRunsOf7b27983AreFoundAgain(t *testing.T) {
	l, status := releasedLab(t, "released-7b27983")
	for name, e := range map[string]experiment.Experiment{
		"adapter": adapterExperiment(t),
		"scratch": releasedExperiment(t, "data.val_share=0.25", "data.test_share=0.2"),
		"twins":   releasedExperiment(t, "data.val_share=0.25", "data.test_share=0.2", "data.dir=twins"),
	} {
		stored := find(t, l, name)
		run, err := l.Train(t.Context(), e)
		require.NoError(t, err)
		require.Equal(t, []string{stored.ID, stored.Fingerprint}, []string{run.ID, run.Fingerprint}, name)
		require.Equal(t, stored.Scores, run.Scores)
		evaluation, err := l.Evaluate(t.Context(), stored, "val", lab.Options{})
		require.NoError(t, err)
		require.True(t, results.IsOwn(stored, evaluation), "it keeps its splits and its evaluation")
	}
	require.Equal(t, 1, strings.Count(status.String(), "keeps the splits of an earlier caplab"))

	anew := releasedExperiment(t, "data.val_share=0.25", "data.test_share=0.2", "data.dir=twins")
	again, err := l.TrainAgain(t.Context(), anew)
	require.NoError(t, err)
	require.NotEqual(t, find(t, l, "twins").DataFingerprint, again.DataFingerprint)
	found, err := l.Train(t.Context(), anew)
	require.NoError(t, err)
	require.Equal(t, again.ID, found.ID)
}

func TestAnAdapterOf7b27983AndItsPackCaption(t *testing.T) {
	l, _ := releasedLab(t, "released-7b27983")
	for _, ref := range []string{"adapter", "pack"} {
		captioner, err := l.Captioner(t.Context(), find(t, l, ref), lab.Options{Best: 2, Set: []string{"model.name=model"}})
		require.NoError(t, err)
		ranked, err := captioner.Answer(t.Context(), lab.Request{Path: "data/p00.png"})
		captioner.Close()
		require.NoError(t, err)
		require.Equal(t, "A red sign.", ranked[0].Candidates[0].Caption)
		require.InDeltaSlice(t, []float64{-3.468751, -4.482847}, []float64{ranked[0].Candidates[0].LogProb, ranked[0].Candidates[1].LogProb}, 1e-3)
	}
	wide, err := results.Pick(find(t, l, "adapter"), "val-27c")
	require.NoError(t, err)
	require.InDelta(t, 5, wide.Scores["val"]["cider"], 1e-6)
	imported, err := results.Of(find(t, l, "imported"), "train")
	require.NoError(t, err)
	require.Len(t, imported.Items, 3)
}

func TestAnAdapterOf7b27983Resumes(t *testing.T) {
	l, status := releasedLab(t, "released-7b27983")
	stored := find(t, l, "interrupted")
	run, err := l.Train(t.Context(), adapterExperiment(t, "seed=2", "train.epochs=60"))
	require.NoError(t, err)
	require.Contains(t, status.String(), "resuming after step 7 of 180")
	require.Equal(t, stored.ID, run.ID)
	require.InDelta(t, 0.100965, float64(run.Metrics["val/loss"].Last), 5e-3, "as the release reached")
}

func TestStoredEvaluationsAreGivenTheirOverrides(t *testing.T) {
	l, _ := releasedLab(t, "released-7b27983")
	run := find(t, l, "adapter")
	all, err := results.List(run.Dir)
	require.NoError(t, err)
	overrides := map[bool][]string{}
	for _, e := range all {
		overrides[results.IsOwn(run, e)] = e.Source.Overrides
	}
	require.Equal(t, map[bool][]string{true: {}, false: {"search.beam=2"}}, overrides)

	// Its own evaluation did not record its precision, so it cannot stand in for one that is asked for.
	l.Precision = "float32"
	exact, err := l.Evaluate(t.Context(), run, "val", lab.Options{})
	require.NoError(t, err)
	require.Equal(t, []string{"precision=float32"}, exact.Source.Overrides)
	require.Equal(t, run.Scores["val"], exact.ScoresByName())
}
