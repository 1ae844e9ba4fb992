package lab_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/loss"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// Scaled is the options of a user's own loss: cross-entropy times a factor.
type Scaled struct {
	Factor float64 `json:"factor" validate:"gt=0"`
}

func (Scaled) Name() string { return "scaled" }

// A metric is registered for the whole process, so this test has one to itself.
func TestALossAndAMetricOfTheUsersOwn(t *testing.T) {
	if os.Getenv("CAPLAB_TEST_ALONE") == "" {
		alone := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		alone.Env = append(os.Environ(), "CAPLAB_TEST_ALONE=1")
		output, err := alone.CombinedOutput()
		require.NoError(t, err, string(output))
		return
	}
	register := func(offset, perWord float64) {
		loss.Register(Scaled{Factor: 2}, func(o Scaled, logits, targets *nn.Node) *nn.Node {
			return graph.AddScalar(graph.MulScalar(loss.CrossEntropy(logits, targets), o.Factor), offset)
		})
		score.Register(score.Definition{Name: "length", LowerIsBetter: true, Measure: func(item score.Item) (_, _ float64) {
			return perWord * float64(len(strings.Fields(item.Caption))), 1
		}})
	}
	l, _ := newLab(t)
	train := func(e experiment.Experiment) *track.Run {
		run, err := l.Train(t.Context(), e)
		require.NoError(t, err)
		stored, err := track.ReadRun(run.Dir)
		require.NoError(t, err)
		return stored
	}
	plain := tiny(t, 30, "decoder.layers=1", "score.metrics=quick", "score.splits=val")
	before := train(plain)

	t.Log("a finished run gains the metric, which follows its code, and keeps its other scores")
	var length float64
	for _, perWord := range []float64{1, 3} {
		register(0, perWord)
		after := train(plain)
		evaluation, err := results.Of(after, "val")
		require.NoError(t, err)
		length = perWord * evaluation.Health.MeanLength
		require.InDelta(t, length, after.Scores["val"]["length"], 1e-9)
		require.Contains(t, after.Minimize, "length")
		delete(after.Scores["val"], "length")
		require.Equal(t, before.Scores, after.Scores)
	}
	dir := t.TempDir()
	_, err := results.Export(dir, []*track.Run{train(plain)}, results.ExportOptions{CSV: true})
	require.NoError(t, err)
	tables, err := results.ReadExport(dir)
	require.NoError(t, err)
	for _, row := range tables.Predictions {
		length -= row.Scores["length"] / float64(len(tables.Predictions))
	}
	require.InDelta(t, 0, length, 1e-9)

	t.Log("both are validated, and the lowest value picks the checkpoint")
	own := plain
	require.NoError(t, own.Set("loss.name=scaled", "loss.factor=3", "train.best_by=scaled", "train.stop_by=length"))
	run := train(own)
	require.InEpsilon(t, 3*float64(run.Metrics["val/loss"].Best), float64(run.Metrics["val/scaled"].Best), 1e-5)
	require.Equal(t, 2, run.Metrics["val/length"].Count)
	evaluation, err := results.Of(run, "val")
	require.NoError(t, err)
	require.Equal(t, 2, evaluation.Source.Epoch)

	t.Log("edited code that shapes training makes a new run")
	require.Equal(t, run.ID, train(own).ID)
	register(1, 3)
	edited := train(own)
	require.NotEqual(t, run.ID, edited.ID)
	register(1, 2)
	require.NotEqual(t, edited.ID, train(own).ID)

	require.ErrorContains(t, own.Set("train.best_by=lenght"), "did you mean length?")
	require.ErrorContains(t, own.Set("loss.factor=0"), "loss.factor is 0")
}
