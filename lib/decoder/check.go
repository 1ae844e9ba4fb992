package decoder

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// The sizes of a check all differ, so that axes in the wrong order cannot pass.
const (
	checkImages, checkCaptions, checkTime = 2, 3, 4
	checkVocabulary                       = 11
)

// Check builds a registered decoder over random features, with or without a
// grid, and returns the first promise of [Decoder] that it breaks: that the
// word-by-word steps agree with the whole pass, even when beams are reordered;
// that images and captions do not leak into each other; that attention sums to
// one; and that the loss reaches every trainable parameter.
func Check(device *nn.Device, options experiment.Decoder, grid bool) error {
	shape := encoder.Shape{Pooled: 6}
	if grid {
		shape.Cells, shape.Width = 9, 7
	}
	scope := nn.NewScope(1)
	d, err := New(scope.In("decoder"), options, Sizes{shape, checkVocabulary, checkTime + 1})
	if err != nil {
		return err
	}
	defer scope.Release()

	random := rand.New(rand.NewPCG(1, 2))
	rows := make([]float32, checkImages*shape.Size())
	for i := range rows {
		rows[i] = float32(random.NormFloat64())
	}
	words := make([]int32, checkImages*checkCaptions*checkTime)
	for i := range words {
		words[i] = random.Int32N(checkVocabulary)
	}
	var faults []string
	program := nn.NewProgram(device, func(p *nn.Pass, inputs []*nn.Node) (measures []*nn.Node) {
		measure(p, d, scope, shape, inputs[0], inputs[1], func(fault string, size *nn.Node) {
			faults, measures = append(faults, fault), append(measures, size)
		})
		return measures
	})
	defer program.Close()
	sizes, err := program.Run(nn.NewTensor(rows, checkImages, len(rows)/checkImages), nn.NewTensor(words, checkImages, checkCaptions, checkTime))
	if err != nil {
		return err
	}
	defer nn.Free(sizes...)
	for i, fault := range faults {
		if size := float64(nn.Floats(sizes[i])[0]); size > 1e-4 || math.IsNaN(size) {
			return fmt.Errorf("decoder %s: %s", options.Name(), fault)
		}
	}
	return nil
}

// measure reports each possible fault with a scalar that is zero if it is absent.
func measure(p *nn.Pass, d Decoder, scope nn.Scope, shape encoder.Shape, rows, words *nn.Node, report func(fault string, size *nn.Node)) {
	g := rows.Graph()
	gap := func(a, b *nn.Node) *nn.Node { return graph.ReduceAllMean(graph.Abs(graph.Sub(a, b))) }
	at := func(x *nn.Node, time int) *nn.Node {
		return graph.Squeeze(graph.SliceAxis(x, 2, graph.AxisElem(time)), 2)
	}
	memory := d.Prepare(p, shape.Split(rows))
	whole := d.Forward(p, memory, words)
	logits := d.Logits(p, whole.Hidden)
	logits.AssertDims(checkImages, checkCaptions, checkTime, checkVocabulary)

	state := d.Start(p, memory, checkCaptions)
	for time := range checkTime {
		// Every other step is taken with the beams in reverse.
		turn := func(x *nn.Node) *nn.Node {
			if time%2 == 0 {
				return x
			}
			return graph.Reverse(x, 1)
		}
		var step Output
		step, state = d.Step(p, memory, state, turn(at(words, time)), graph.Const(g, int32(time)))
		report(fmt.Sprintf("Step and Forward differ at word %d", time), gap(turn(d.Logits(p, step.Hidden)), at(logits, time)))
		if whole.Attention != nil {
			report(fmt.Sprintf("the attention of Step and Forward differs at word %d", time), gap(turn(step.Attention), at(whole.Attention, time)))
		}
		state = slices.Clone(state)
		for i := range state {
			state[i] = graph.Reverse(state[i], 1)
		}
	}

	one := graph.AxisElem(1)
	alone := d.Forward(p, d.Prepare(p, shape.Split(graph.SliceAxis(rows, 0, one))), graph.Slice(words, one, one, graph.AxisRange()))
	report("a caption's output depends on others in its batch", gap(alone.Hidden, graph.Slice(whole.Hidden, one, one, graph.AxisRange().Spacer())))

	if whole.Attention != nil {
		whole.Attention.AssertDims(checkImages, checkCaptions, checkTime, shape.Cells)
		total := graph.ReduceSum(whole.Attention, -1)
		report("attention does not sum to one", gap(total, graph.OnesLike(total)))
	}

	params := scope.Trainable()
	values := make([]*nn.Node, len(params))
	for i, param := range params {
		values[i] = p.Value(param)
	}
	for i, gradient := range graph.Gradient(graph.ReduceAllMean(graph.Square(logits)), values...) {
		// A parameter that the loss does not use gets a constant gradient of zero.
		unused := float32(0)
		if gradient.IsConstantExpression() {
			unused = 1
		}
		report("the loss does not depend on "+params[i].Name(), graph.Const(g, unused))
	}
}
