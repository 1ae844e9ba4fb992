package train

import (
	"math"
	"math/bits"
	"strings"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

const adamEpsilon = 1e-8

// adamW is the optimiser of Loshchilov and Hutter (2019), as PyTorch has it.
// GoMLX's own cannot clip by the gradient's norm, or spare biases from decay.
type adamW struct {
	settings      experiment.Train
	params        []*nn.Param
	first, second []*nn.Param // the moments
}

// newAdamW keeps its moments in the model's scope, so that they are saved with it.
func newAdamW(scope nn.Scope, settings experiment.Train) *adamW {
	a := &adamW{settings: settings, params: scope.Trainable()}
	moments := scope.In(optimizerScope).Frozen()
	for _, param := range a.params {
		a.first = append(a.first, moments.Param("first."+param.Name(), nn.Constant(0), param.Dims()...))
		a.second = append(a.second, moments.Param("second."+param.Name(), nn.Constant(0), param.Dims()...))
	}
	return a
}

// rate is the learning rate of a step, counted from 1, out of total.
func (a *adamW) rate(step, total int) float64 {
	warmup := int(a.settings.Warmup * float64(total))
	if step <= warmup {
		return a.settings.LearningRate * float64(step) / float64(warmup)
	}
	done := float64(step-1-warmup) / float64(total-warmup)
	switch a.settings.Schedule {
	case "cosine":
		return a.settings.LearningRate * (1 + math.Cos(math.Pi*done)) / 2
	case "linear":
		return a.settings.LearningRate * (1 - done)
	}
	return a.settings.LearningRate
}

// numbers is what changes from step to step: the rate, and the factors that
// undo each moment's bias toward its start at zero.
func (a *adamW) numbers(step, total int) *nn.Tensor {
	unbias := func(beta float64) float32 { return float32(1 / (1 - math.Pow(beta, float64(step)))) }
	return nn.NewTensor([]float32{float32(a.rate(step, total)), unbias(a.settings.Beta1), unbias(a.settings.Beta2)}, 3)
}

// minimize adds one update to the pass, and returns the gradient's norm before clipping.
func (a *adamW) minimize(p *nn.Pass, loss, numbers *nn.Node) *nn.Node {
	number := func(i int) *nn.Node { return graph.Reshape(graph.Slice(numbers, graph.AxisElem(i))) }
	rate, unbiasFirst, unbiasSecond := number(0), number(1), number(2)

	values := make([]*nn.Node, len(a.params))
	for i, param := range a.params {
		values[i] = p.Value(param)
	}
	gradients := graph.Gradient(loss, values...)
	squares := graph.ZerosLike(loss)
	for _, gradient := range gradients {
		squares = graph.Add(squares, sumOfSquares(gradient))
	}
	norm, clip := graph.Sqrt(squares), graph.OnesLike(loss)
	if a.settings.ClipNorm > 0 {
		clip = graph.Reciprocal(graph.MaxScalar(graph.DivScalar(norm, a.settings.ClipNorm), 1))
	}

	blend := func(moment *nn.Param, beta float64, fresh *nn.Node) *nn.Node {
		blended := graph.Add(graph.MulScalar(p.Value(moment), beta), graph.MulScalar(fresh, 1-beta))
		p.Update(moment, blended)
		return blended
	}
	for i, param := range a.params {
		gradient := graph.Mul(gradients[i], clip)
		first := graph.Mul(blend(a.first[i], a.settings.Beta1, gradient), unbiasFirst)
		second := graph.Mul(blend(a.second[i], a.settings.Beta2, graph.Square(gradient)), unbiasSecond)
		change := graph.Div(first, graph.AddScalar(graph.Sqrt(second), adamEpsilon))
		if values[i].Rank() > 1 {
			change = graph.Add(change, graph.MulScalar(values[i], a.settings.WeightDecay))
		}
		if a.settings.EncoderLearningRate > 0 && strings.HasPrefix(param.Name(), "encoder.") {
			change = graph.MulScalar(change, a.settings.EncoderLearningRate/a.settings.LearningRate)
		}
		p.Update(param, graph.Sub(values[i], graph.Mul(change, rate)))
	}
	return norm
}

// sumOfSquares sums a few rows first. XLA fuses that with the squaring, where
// for one sum of the whole it would write out every square and read it back.
func sumOfSquares(x *nn.Node) *nn.Node {
	rows := 1 << bits.TrailingZeros(uint(x.Shape().Size())|32)
	columns := graph.ReduceSum(graph.Square(graph.Reshape(x, rows, -1)), 0)
	return graph.ReduceAllSum(graph.Abs(columns)) // Abs keeps XLA from merging the two sums
}
