package train

import (
	"math"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/loss"
	"github.com/caplab/caplab/lib/nn"
)

// XLA fuses and reorders a whole step, which a toy loss does not put to the test.
// The gradients here come from a program that updates nothing.
func TestAWideTransformersStepsFollowFromItsGradients(t *testing.T) {
	options, settings := experiment.DefaultTransformer(), experiment.Default().Train
	options.Layers, options.Width, options.Heads, options.FeedForward = 2, 256, 4, 512
	settings.LearningRate, settings.Schedule, settings.Warmup, settings.ClipNorm, settings.WeightDecay = 1e-3, "constant", 0, 0, 0
	scope := nn.NewScope(1)
	model, err := captioner.New(scope, vision.NewFrozenTail(scope, encoder.Shape{Pooled: 6}, false), options, tokenizer.Placeholder(8), 6)
	require.NoError(t, err)
	optimizer, plan := newAdamW(scope, settings), newPlan(newJob(t, nil).Train, wordModel, 7, 3)
	total := func(p *nn.Pass, all []*nn.Node) *nn.Node {
		in := named(model, all)
		return batchLoss(loss.CrossEntropy, logitsOf(p, model, in), in, 0)
	}
	differentiate := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, all []*nn.Node) []*nn.Node {
		var values []*nn.Node
		for _, param := range optimizer.params {
			values = append(values, p.Value(param))
		}
		return graph.Gradient(total(p, all), values...)
	})
	defer differentiate.Close()
	update := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, all []*nn.Node) []*nn.Node {
		return []*nn.Node{optimizer.minimize(p, total(p, all[1:]), all[0])}
	})
	defer update.Close()

	b := plan.epoch(1, 0)[0]
	for step := 1; step <= 3; step++ {
		inputs, err := plan.tensors(b)
		require.NoError(t, err)
		gradients, err := differentiate.Run(list(inputs)...)
		require.NoError(t, err)
		var weights, firsts [][]float32
		for i, param := range optimizer.params {
			weights, firsts = append(weights, param.Floats()), append(firsts, optimizer.first[i].Floats())
		}
		_, err = update.Floats(append([]*nn.Tensor{optimizer.numbers(step, 3)}, list(inputs)...)...)
		require.NoError(t, err)

		unbias := func(moment float32, beta float64) float64 {
			return float64(moment) / (1 - math.Pow(beta, float64(step)))
		}
		for i, param := range optimizer.params {
			weight, first, second := param.Floats(), optimizer.first[i].Floats(), optimizer.second[i].Floats()
			var momentError, weightError float64
			for j, gradient := range nn.Floats(gradients[i]) {
				blended := settings.Beta1*float64(firsts[i][j]) + (1-settings.Beta1)*float64(gradient)
				change := settings.LearningRate * unbias(first[j], settings.Beta1) / (math.Sqrt(unbias(second[j], settings.Beta2)) + adamEpsilon)
				momentError = max(momentError, math.Abs(blended-float64(first[j])))
				weightError = max(weightError, math.Abs(float64(weights[i][j]-weight[j])-change))
			}
			require.Less(t, momentError, 1e-5, "%s's first moment, step %d", param.Name(), step)
			require.Less(t, weightError, 1e-5, "%s, step %d", param.Name(), step)
		}
		nn.Free(gradients...)
	}
}
