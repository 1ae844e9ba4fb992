package train

import (
	"math/rand/v2"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/loss"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/track"
)

// longJob has all that a step can: a Transformer with dropout, flips, an average,
// and an epoch of over 100 steps, whose tokens are packed in two shapes.
func longJob(t *testing.T, run *track.Writer, devices int) Job {
	t.Helper()
	job, random := newJob(t, run, 1), rand.New(rand.NewPCG(1, 1))
	job.Train.Flipped, job.Train.Captions = job.Train.Images.Select([]int{1, 2, 3, 4, 5, 6, 7, 8, 9, 0}), make([][][]int32, 10)
	for i := range 410 {
		words := make([]int32, 2+random.IntN(3))
		if i%8 == 0 {
			words = make([]int32, 17)
		}
		for j := range words {
			words[j] = int32(4 + (i%10+j)%4)
		}
		job.Train.Captions[i%10] = append(job.Train.Captions[i%10], words)
	}
	options, scope := experiment.DefaultTransformer(), nn.NewScope(1)
	options.Layers, options.Width, options.Heads, options.FeedForward = 1, 8, 2, 16
	var err error
	job.Model, err = captioner.New(scope, vision.NewFrozenTail(scope, encoder.Shape{Pooled: 6}, true), options, tokenizer.Placeholder(8), 17)
	require.NoError(t, err)
	job.Device, err = nn.OpenSeveral(t.Context(), "cpu", devices, nil)
	require.NoError(t, err)
	job.Settings.Batch, job.Settings.Captions, job.Settings.LearningRate, job.Settings.Average, job.Settings.WordDropout = 4, 1, 3e-3, 0.9, 0.1
	return job
}

// settled returns the pace that a job keeps when it is asked for one. That uses up its model.
func settled(t *testing.T, job Job, asked pace) pace {
	t.Helper()
	trainer := newTrainer(job.resolved())
	require.NoError(t, trainer.setPace(t.Context(), asked))
	return trainer.pace
}

func requireSameRun(t *testing.T, want, got *track.Writer) {
	t.Helper()
	wanted, logs := logged(t, want), logged(t, got)
	require.Len(t, logs, len(wanted))
	var worst float64
	for _, name := range []string{"train/loss", "train/learning_rate", "val/loss"} {
		require.InDeltaSlice(t, wanted[name], logs[name], 1e-4, name)
		for i := range logs[name] {
			worst = max(worst, wanted[name][i]-logs[name][i], logs[name][i]-wanted[name][i])
		}
	}
	t.Logf("over %d steps they differ by at most %.2g", len(logs["train/loss"]), worst)
}

func TestEveryWayOfTakingStepsGivesTheSameRun(t *testing.T) {
	plain := longJob(t, newRun(t), 1)
	require.Len(t, newPlan(plain.Train, plain.Model, 4, 1).capacities, 2)
	require.NoError(t, Fit(t.Context(), plain))
	losses := logged(t, plain.Run)["train/loss"]
	require.Len(t, losses, 103)
	require.Less(t, losses[102], losses[0])

	for name, c := range map[string]struct {
		devices int
		pace    pace
	}{"as on a GPU": {1, pace{stepsInACall, true}}, "on two devices": {2, pace{steps: 1}}, "as on two GPUs": {2, pace{stepsInACall, true}}} {
		t.Run(name, func(t *testing.T) {
			job := longJob(t, newRun(t), c.devices)
			require.Equal(t, c.pace, settled(t, longJob(t, nil, c.devices), c.pace))
			require.NoError(t, fitAt(t.Context(), job, c.pace))
			requireSameRun(t, plain.Run, job.Run)
		})
	}

	t.Run("a checkpoint moves between them", func(t *testing.T) {
		run := newRun(t)
		for _, devices := range []int{2, 1} {
			require.Error(t, Fit(endsAfter{t.Context(), new(31)}, longJob(t, run, devices)))
		}
		require.Len(t, logged(t, run)["train/loss"], 62)
		require.NoError(t, fitAt(t.Context(), longJob(t, run, 2), pace{stepsInACall, true}))
		requireSameRun(t, plain.Run, run)
	})
}

func TestBatchNormSeesTheWholeBatchOnTwoDevices(t *testing.T) {
	one, two := newJob(t, newRun(t), 1, 2), newJob(t, newRun(t), 1, 2)
	two.Device = longJob(t, nil, 2).Device
	require.NoError(t, Fit(t.Context(), one))
	require.NoError(t, fitAt(t.Context(), two, pace{3, false}))
	// A bias ahead of batch norm has a gradient of rounding alone, which Adam scales up. Only validation feels that.
	require.InDeltaSlice(t, logged(t, one.Run)["train/loss"], logged(t, two.Run)["train/loss"], 1e-5)
	require.InDeltaSlice(t, logged(t, one.Run)["val/loss"], logged(t, two.Run)["val/loss"], 1e-2)

	two.Settings.Batch = 5
	require.ErrorContains(t, Fit(t.Context(), two), "train.batch is 5, which 2 devices cannot share evenly")
}

func TestALossThatCannotBeInALoopTakesAStepACall(t *testing.T) {
	sorting := func(logits, targets *nn.Node) *nn.Node {
		top, _ := graph.TopK(graph.StopGradient(logits), 1, -1)
		return loss.CrossEntropy(graph.Sub(logits, graph.StopGradient(top)), targets)
	}
	plain, own := newJob(t, newRun(t), 1), newJob(t, newRun(t), 1)
	trial := newJob(t, nil, 1)
	own.Loss.Func, trial.Loss.Func = sorting, sorting
	require.Equal(t, pace{1, true}, settled(t, trial, pace{stepsInACall, true}))
	require.NoError(t, Fit(t.Context(), plain))
	require.NoError(t, fitAt(t.Context(), own, pace{stepsInACall, true}))
	requireSameRun(t, plain.Run, own.Run)
}
