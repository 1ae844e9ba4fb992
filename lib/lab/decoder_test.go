package lab_test

import (
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/nn"
)

// Sum is the options of a user's own decoder, whose state is the image plus the words so far.
type Sum struct {
	Width int `json:"width" validate:"gte=1"`
}

func (Sum) Name() string { return "sum" }

// registerSum does what running a notebook's cell does. Another activation stands for an edit of its code.
func registerSum(activation func(*nn.Node) *nn.Node) {
	decoder.Register(Sum{Width: 8}, func(s nn.Scope, o Sum, sizes decoder.Sizes) (decoder.Decoder, error) {
		return sum{
			activation: activation,
			image:      nn.NewLinear(s.In("image"), sizes.Features.Pooled, o.Width),
			output:     nn.NewLinear(s.In("output"), o.Width, sizes.Vocabulary),
			words:      s.Param("words", nn.Normal(0.1), sizes.Vocabulary, o.Width),
		}, nil
	})
}

type sum struct {
	activation    func(*nn.Node) *nn.Node
	image, output nn.Linear
	words         *nn.Param
}

func (s sum) Prepare(p *nn.Pass, image encoder.Features) decoder.Memory {
	return decoder.Memory{s.image.Forward(p, image.Pooled)}
}

func (s sum) Start(_ *nn.Pass, memory decoder.Memory, beams int) decoder.State {
	dims := nn.Dims(memory[0])
	return decoder.State{graph.BroadcastToDims(graph.InsertAxes(memory[0], 1), dims[0], beams, dims[1])}
}

func (s sum) Step(p *nn.Pass, _ decoder.Memory, state decoder.State, words, _ *nn.Node) (decoder.Output, decoder.State) {
	total := graph.Add(state[0], nn.Embed(p, s.words, words))
	return decoder.Output{Hidden: s.activation(total)}, decoder.State{total}
}

func (s sum) Forward(p *nn.Pass, memory decoder.Memory, words *nn.Node) decoder.Output {
	return decoder.Unroll(p, s, memory, words)
}

func (s sum) Logits(p *nn.Pass, hidden *nn.Node) *nn.Node { return s.output.Forward(p, hidden) }
