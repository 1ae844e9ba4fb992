package train

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/loss"
	"github.com/caplab/caplab/lib/nn"
)

func TestTheSavedWeightsAreTheMovingMean(t *testing.T) {
	const decay = 0.6
	weightsAfter := func(job Job, epoch string) []float32 {
		model := newJob(t, nil).Model
		_, err := Restore(model, job.Run.Dir(), epoch)
		require.NoError(t, err)
		return model.Params.Trainable()[0].Floats()
	}
	plain, averaged := newJob(t, newRun(t), 1, 2, 3), newJob(t, newRun(t), 1, 2, 3)
	averaged.Settings.Average = decay
	for _, job := range []Job{plain, averaged} {
		job.Settings.Batch, job.Settings.KeepEpochs = 20, true // a step an epoch
		require.NoError(t, Fit(t.Context(), job))
	}
	require.Equal(t, logged(t, plain.Run)["train/loss"], logged(t, averaged.Run)["train/loss"], "the mean does not steer the training")
	first, second, third := weightsAfter(plain, "1"), weightsAfter(plain, "2"), weightsAfter(plain, "3")
	for i, got := range weightsAfter(averaged, Best) {
		require.InDelta(t, (decay*decay*first[i]+decay*second[i]+third[i])/(decay*decay+decay+1), got, 1e-6)
	}
}

func TestEveryIngredientResumesExactly(t *testing.T) {
	for name, critical := range map[string]experiment.SelfCritical{"likelihood": {}, "self-critical": {Epochs: 2, LearningRate: 0.01}} {
		t.Run(name, func(t *testing.T) {
			build := func(job Job) Job {
				job.Settings.Average, job.Settings.WordDropout, job.SelfCritical = 0.7, 0.3, critical
				job.Train.Flipped = job.Train.Images.Select([]int{3, 4, 5, 6, 7, 8, 0, 1, 2, 3})
				return job
			}
			unbroken, run := build(newJob(t, newRun(t), 1, 2)), newRun(t)
			require.NoError(t, Fit(t.Context(), unbroken))
			require.ErrorIs(t, Fit(endsAfter{t.Context(), new(6)}, build(newJob(t, run, 1, 2))), context.Canceled)
			resumed := build(newJob(t, run, 1, 2))
			require.NoError(t, Fit(t.Context(), resumed))
			for i, param := range unbroken.Model.Params.Params() {
				require.Equal(t, param.Floats(), resumed.Model.Params.Params()[i].Floats(), param.Name())
			}
		})
	}
}

func TestSelfCriticalTrainingRaisesTheReward(t *testing.T) {
	job := newJob(t, newRun(t), make([]float64, 30)...)
	job.SelfCritical = experiment.SelfCritical{Epochs: 30, LearningRate: 0.03, Samples: 8}
	require.NoError(t, Fit(t.Context(), job))
	rewards := logged(t, job.Run)["train/reward"]
	require.Len(t, rewards, 30*2, "an image once an epoch, however many captions it has")
	require.Greater(t, stat.Mean(rewards[50:], nil), 1.5*stat.Mean(rewards[:6], nil))
}

func TestTheRewardCountsTheEnd(t *testing.T) {
	job := newJob(t, nil)
	job.Train.Captions = [][][]int32{{{4, 5, 6, 7}, {5, 6, 7, 4}}, {{8}}, {{9}}}
	c := newCritic(job)
	// Both are in the references, but only the first ends one.
	rewards := c.frequencies.CIDEr([][]int32{c.words([]int32{6, 7}, true), c.words([]int32{5, 6}, true)}, c.references[0])
	require.Greater(t, rewards[0], rewards[1])

	above, mean := advantages([]float64{1, 2, 6})
	require.InDeltaSlice(t, []float64{1 - 4, 2 - 3.5, 6 - 1.5}, above, 1e-6)
	require.InDelta(t, 3, mean, 1e-9)
}

func TestFlipAndWordDropoutChangeOnlyWhatIsRead(t *testing.T) {
	split := newJob(t, nil).Train
	split.Flipped = split.Images.Select([]int{1, 2, 3, 4, 5, 6, 7, 8, 9, 0})
	p := newPlan(split, wordModel, 10, 3)
	b := p.epoch(1, 0)[0]
	rows, flips := p.allImages.Select(p.positions(b, rand.New(rand.NewPCG(1, 1)))), 0
	row := func(images captioner.Inputs, position int) []float32 {
		values, err := images.Rows.Floats(position)
		require.NoError(t, err)
		return values
	}
	for i, e := range b.examples {
		if !slices.Equal(row(rows, i), row(split.Images, e.image)) {
			require.Equal(t, row(split.Flipped, e.image), row(rows, i))
			flips++
		}
	}
	require.InDelta(t, 5, flips, 4)

	plain, hidden := p.captionTensors(b, nil), p.captionTensors(b, func() bool { return true })
	require.Equal(t, plain.targets.Value(), hidden.targets.Value(), "the targets")
	require.Equal(t, [][]int32{{beginID, unknownID, padID}, {beginID, unknownID, unknownID}}, hidden.read.Value().([][][]int32)[0][:2])
}

func TestPackingChangesNeitherTheLossNorItsGradient(t *testing.T) {
	transformer := experiment.DefaultTransformer()
	transformer.Width, transformer.Heads = 8, 2
	split, random := newJob(t, nil).Train, rand.New(rand.NewPCG(1, 1))
	for _, captions := range split.Captions {
		for i := range captions {
			captions[i] = slices.Repeat(captions[i], 1+random.IntN(3))
		}
	}
	for _, c := range []struct {
		options experiment.Decoder
		shape   encoder.Shape
	}{{transformer, encoder.Shape{Pooled: 2, Cells: 2, Width: 2}}, {transformer, encoder.Shape{Pooled: 6}}, {experiment.LSTM{Embedding: 4, Hidden: 4}, encoder.Shape{Pooled: 6}}} {
		scope := nn.NewScope(1)
		model, err := captioner.New(scope, vision.NewFrozenTail(scope, c.shape, false), c.options, tokenizer.Placeholder(8), 6)
		require.NoError(t, err)
		program := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, all []*nn.Node) []*nn.Node {
			in := named(model, all)
			total := batchLoss(loss.CrossEntropy, logitsOf(p, model, in), in, 0.1)
			gradient := graph.Gradient(total, p.Value(scope.Trainable()[0]))[0]
			return []*nn.Node{graph.Concatenate([]*nn.Node{graph.Reshape(total, 1), graph.Reshape(gradient, -1)}, 0)}
		})
		p := newPlan(split, wordModel, 7, 3)
		b := p.epoch(1, 0)[0]
		var outcomes [][]float32
		for _, room := range []int{0, b.tokens() + 3} {
			p.capacities = map[int]int{p.bucketLengths[0]: room}
			tensors, err := p.tensors(b)
			require.NoError(t, err)
			require.Equal(t, room > 0, tensors.targets.Size() < tensors.read.Size())
			values, err := program.Floats(list(tensors)...)
			require.NoError(t, err)
			outcomes = append(outcomes, values)
		}
		require.InDeltaSlice(t, outcomes[0], outcomes[1], 1e-5)
	}
}

func TestInheritingKeepsTheParentsWordsAndAddsNewOnes(t *testing.T) {
	build := func(seed uint64, width, vocabulary, maxWords int) *captioner.Model {
		options := experiment.DefaultTransformer()
		options.Width, options.Heads = width, 2
		scope := nn.NewScope(seed)
		model, err := captioner.New(scope, vision.NewFrozenTail(scope, encoder.Shape{Pooled: 6}, true), options, tokenizer.Placeholder(vocabulary), maxWords)
		require.NoError(t, err)
		return model
	}
	parent, child, fresh := build(1, 4, 9, 6), build(2, 4, 11, 4), build(2, 4, 11, 4)
	require.NoError(t, Inherit(child, parent))
	for i, param := range child.Params.Params() {
		got, old := param.Floats(), parent.Params.Params()[i].Floats()
		shared := min(len(got), len(old))
		require.Equal(t, old[:shared], got[:shared], param.Name())
		require.Equal(t, fresh.Params.Params()[i].Floats()[shared:], got[shared:], param.Name())
	}
	require.ErrorContains(t, Inherit(build(1, 8, 9, 6), parent), "decoder.pooled.weight of [4 6] where this one has decoder.pooled.weight of [8 6]")
}

func TestOnlyWhatASamplerChoseIsRewarded(t *testing.T) {
	job := newJob(t, newRun(t), 0)
	job.SelfCritical = experiment.SelfCritical{Epochs: 1, LearningRate: 0.03, Samples: 8}
	params := job.Model.Params.Params()
	bias := params[slices.IndexFunc(params, func(p *nn.Param) bool { return p.Name() == "decoder.output.bias" })]
	before := bias.Floats()
	require.NoError(t, Fit(t.Context(), job))
	for word, after := range bias.Floats() {
		reserved := slices.Contains([]int32{padID, beginID, unknownID}, int32(word))
		require.Equal(t, reserved, after == before[word], "word %d", word)
	}

	p := plan{size: 1, captionsPerImage: 2, bucketLengths: []int{3}, steps: 1, tokens: 1}
	samples := example{captions: [][]int32{{4, 5}, {5, 5}}, weights: []float32{1, -1}, cut: []bool{false, true}}
	tensors := p.captionTensors(batch{examples: []example{samples}, time: 3}, nil)
	require.Equal(t, []float32{1, 1, 1, -1, -1, 0}, nn.Floats(tensors.weights))
}
