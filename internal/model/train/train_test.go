package train

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/loss"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/track"
)

// newJob returns a tiny job with dropout and batch norm, of four steps an epoch.
// Its CIDEr in each epoch is taken from ciders.
func newJob(t *testing.T, run *track.Writer, ciders ...float64) Job {
	t.Helper()
	dir := t.TempDir()
	var ids []string
	var split Split
	for i := range 10 {
		ids = append(ids, fmt.Sprint(i))
		testenv.Write(t, dir, ids[i]+".npy", testenv.NPY("<f4", "(6,)", xlatest.Normal(uint64(i), 6)))
		word := int32(4 + i%3)
		split.Captions = append(split.Captions, [][]int32{{word}, {word, 7}, {7, word}})
	}
	features, err := vision.OpenPrecomputed(t.Context(), dir)
	require.NoError(t, err)
	split.Images.Rows, err = features.Rows(ids)
	require.NoError(t, err)
	scope := nn.NewScope(1)
	model, err := captioner.New(scope, vision.NewFrozenTail(scope, features.Shape(), true), experiment.LSTM{Embedding: 6, Hidden: 8, Dropout: 0.2}, tokenizer.Placeholder(8), 2)
	require.NoError(t, err)
	settings := experiment.Default().Train
	settings.Epochs, settings.Batch, settings.Captions, settings.LearningRate = len(ciders), 6, 2, 0.03
	return Job{
		Device: xlatest.CPU(t), Model: model, Settings: settings, Seed: 1, Train: split, Val: split, Run: run,
		Validate: func(_ context.Context, epoch int) (map[string]float64, error) {
			return map[string]float64{"cider": ciders[epoch-1]}, nil
		},
	}
}

func newRun(t *testing.T) *track.Writer {
	t.Helper()
	run, err := track.Open(t.TempDir()).Create(track.Spec{Name: "test"})
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = run.Close(track.Interrupted, nil) })
	return run
}

func logged(t *testing.T, writer *track.Writer) map[string][]float64 {
	t.Helper()
	_, err := writer.Sync()
	require.NoError(t, err)
	run, err := track.ReadRun(writer.Dir())
	require.NoError(t, err)
	points, err := run.Points()
	require.NoError(t, err)
	values := map[string][]float64{}
	for name, series := range points {
		for _, point := range series {
			values[name] = append(values[name], point.Value)
		}
	}
	return values
}

// endsAfter is a context that is cancelled once it has been asked so many times.
type endsAfter struct {
	context.Context
	checks *int
}

func (c endsAfter) Err() error {
	if *c.checks--; *c.checks < 0 {
		return context.Canceled
	}
	return nil
}

func TestAResumedRunEndsWithTheSameWeights(t *testing.T) {
	unbroken := newJob(t, newRun(t), 1, 3, 2)
	require.NoError(t, Fit(t.Context(), unbroken))
	losses := logged(t, unbroken.Run)["val/loss"]
	require.Less(t, losses[2], losses[0])

	// It is stopped inside an epoch, during a validation, and inside the next epoch.
	run := newRun(t)
	for _, checks := range []int{2, 3, 5} {
		require.ErrorIs(t, Fit(endsAfter{t.Context(), &checks}, newJob(t, run, 1, 3, 2)), context.Canceled)
		run.Log("train/loss", 99, 0, 99) // as if work had gone on past the checkpoint
	}
	resumed := newJob(t, run, 1, 3, 2)
	require.NoError(t, Fit(t.Context(), resumed))

	for i, param := range unbroken.Model.Params.Params() {
		require.Equal(t, param.Floats(), resumed.Model.Params.Params()[i].Floats(), param.Name())
	}
	require.Equal(t, logged(t, unbroken.Run), logged(t, run))
}

func TestBestCheckpointAndEarlyStopping(t *testing.T) {
	job := newJob(t, newRun(t), 1, 3, 2, 3, 9)
	job.Settings.Patience, job.Settings.KeepEpochs = 2, true
	require.NoError(t, Fit(t.Context(), job))
	require.Equal(t, []float64{1, 3, 2, 3}, logged(t, job.Run)["val/cider"])

	weights := map[string][]float32{}
	for which, epoch := range map[string]int{Best: 2, Last: 4, "2": 2, "3": 3} {
		model := newJob(t, nil).Model
		checkpoint, err := Restore(model, job.Run.Dir(), which)
		require.NoError(t, err)
		require.Equal(t, []int{epoch, 4 * epoch}, []int{checkpoint.Epoch, checkpoint.Step})
		weights[which] = model.Params.Trainable()[0].Floats()
	}
	require.Equal(t, weights["2"], weights[Best])
	require.NotEqual(t, weights["3"], weights[Best])

	_, err := Restore(job.Model, job.Run.Dir(), "5")
	require.ErrorContains(t, err, "train.keep_epochs")
	_, err = Restore(job.Model, job.Run.Dir(), "../last")
	require.ErrorContains(t, err, "should be best, last or an epoch's number")
}

func TestTheBestLossIsTheLowest(t *testing.T) {
	history := []map[string]track.Number{{"loss": 3, "cider": 1}, {"loss": 1, "cider": 2}, {"loss": 2, "cider": 3}}
	fitted := trainer{state: state{History: history}}
	require.Equal(t, 2, fitted.bestEpoch("loss"))
	require.Equal(t, 3, fitted.bestEpoch("cider"))
}

func TestDivergenceNamesItsStep(t *testing.T) {
	job := newJob(t, newRun(t), 1, 2)
	job.Settings.LearningRate, job.Settings.CheckpointSeconds = 1e30, 0
	err := Fit(t.Context(), job)
	require.ErrorIs(t, err, ErrDiverged)
	steps := len(logged(t, job.Run)["train/loss"])
	require.ErrorContains(t, err, fmt.Sprintf("at step %d;", steps))
	require.NoFileExists(t, filepath.Join(job.Run.Dir(), "checkpoints", "best.safetensors"))
}

// The reference is the algorithm as its paper states it, in float64.
func TestAdamW(t *testing.T) {
	settings := experiment.Default().Train
	settings.LearningRate, settings.EncoderLearningRate, settings.Schedule, settings.Warmup = 0.1, 0.01, "constant", 0
	scope := nn.NewScope(0)
	params := []*nn.Param{scope.Param("matrix", nn.Constant(2), 1, 1), scope.Param("bias", nn.Constant(-3), 1), scope.Param("encoder.bias", nn.Constant(1), 1)}
	optimizer := newAdamW(scope, settings)
	program := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		loss := graph.Const(in[0].Graph(), float32(0))
		for _, param := range params {
			loss = graph.Add(loss, graph.ReduceAllSum(graph.Square(p.Value(param))))
		}
		return []*nn.Node{optimizer.minimize(p, loss, in[0])}
	})
	values, rates, decays := []float64{2, -3, 1}, []float64{0.1, 0.1, 0.01}, []float64{settings.WeightDecay, 0, 0}
	var first, second [3]float64
	for step := 1; step <= 5; step++ {
		got, err := program.Floats(optimizer.numbers(step, 5))
		require.NoError(t, err)
		norm := 2 * math.Sqrt(values[0]*values[0]+values[1]*values[1]+values[2]*values[2])
		require.InDelta(t, norm, got[0], 1e-4)
		for i := range values {
			gradient := 2 * values[i] * min(1, settings.ClipNorm/norm)
			first[i] = settings.Beta1*first[i] + (1-settings.Beta1)*gradient
			second[i] = settings.Beta2*second[i] + (1-settings.Beta2)*gradient*gradient
			mean, square := first[i]/(1-math.Pow(settings.Beta1, float64(step))), second[i]/(1-math.Pow(settings.Beta2, float64(step)))
			values[i] -= rates[i] * (mean/(math.Sqrt(square)+1e-8) + decays[i]*values[i])
			require.InDelta(t, values[i], params[i].Floats()[0], 1e-5)
		}
	}
}

func TestSchedules(t *testing.T) {
	for schedule, want := range map[string][]float64{
		"constant": {0.5, 1, 1, 1, 1, 1},
		"linear":   {0.5, 1, 1, 0.75, 0.5, 0.25},
		"cosine":   {0.5, 1, 1, 0.853553, 0.5, 0.146447},
	} {
		optimizer := adamW{settings: experiment.Train{LearningRate: 1, Warmup: 0.34, Schedule: schedule}}
		for i, rate := range want {
			require.InDelta(t, rate, optimizer.rate(i+1, 6), 1e-6, schedule)
		}
	}
}

func TestCrossEntropyWithSmoothing(t *testing.T) {
	losses, err := nn.NewProgram(xlatest.CPU(t), func(_ *nn.Pass, in []*nn.Node) []*nn.Node {
		logits := graph.AddScalar(graph.Log(in[0]), 100)
		token := inputs[*nn.Node]{targets: in[1], weights: graph.Const(logits.Graph(), []float32{1})}
		return []*nn.Node{graph.Stack([]*nn.Node{batchLoss(loss.CrossEntropy, logits, token, 0), batchLoss(loss.CrossEntropy, logits, token, 0.3)}, 0)}
	}).Floats(nn.NewTensor([]float32{0.2, 0.5, 0.3}, 1, 3), nn.NewTensor([]int32{1}, 1))
	require.NoError(t, err)
	require.InDeltaSlice(t, []float64{-math.Log(0.5), -0.7*math.Log(0.5) - 0.1*math.Log(0.2*0.5*0.3)}, losses, 1e-4)
}

func TestAnEpochHasEveryCaptionOnceInFewShapes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		var split Split
		count := int32(0)
		for range 1 + random.IntN(600) {
			captions := make([][]int32, 1+random.IntN(7))
			for i := range captions {
				captions[i] = make([]int32, 1+min(59, int(8*random.ExpFloat64())))
				captions[i][0], count = count, count+1
			}
			split.Captions = append(split.Captions, captions)
		}
		p := newPlan(split, wordModel, 1+random.IntN(8), 1+random.IntN(5))
		batches := p.epoch(random.Uint64(), 3)
		require.Len(t, batches, p.steps)
		require.LessOrEqual(t, len(p.bucketLengths), 3)
		seen := map[int32]int{}
		for _, b := range batches {
			require.Contains(t, p.bucketLengths, b.time)
			require.LessOrEqual(t, b.tokens(), p.capacity(b))
			require.LessOrEqual(t, len(b.examples), p.size)
			for _, e := range b.examples {
				require.LessOrEqual(t, e.time(), b.time)
				for _, caption := range e.captions {
					seen[caption[0]]++
					require.Equal(t, 1, seen[caption[0]])
				}
			}
		}
		require.Len(t, seen, int(count))
	}
}

func TestAFewMoreCaptionsKeepTheShapeOfAModelThatIsSlowToCompile(t *testing.T) {
	model := &captioner.Model{Tokenizer: wordModel.Tokenizer, Policy: captioner.BatchPolicy{OneShape: true}}
	model.Sizes.Positions = 65
	shapes, split := map[[2]int]bool{}, Split{}
	for i := range 60 {
		if split.Captions = append(split.Captions, [][]int32{make([]int32, 6+i%7+i/20)}); i >= 30 {
			p := newPlan(split, model, 4, 5)
			for _, b := range p.epoch(1, 2) {
				shapes[[2]int{b.time, p.capacity(b)}] = true
			}
		}
	}
	require.Len(t, shapes, 1)
}

// wordModel is as much of a model as a plan needs.
var wordModel = &captioner.Model{Tokenizer: tokenizer.Placeholder(8)}

const padID, beginID, endID, unknownID = 0, 1, 2, 3
