package decoder

import (
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/nn"
)

// Unroll is the whole-caption pass of a recurrent decoder: its step, again and again.
func Unroll(p *nn.Pass, d Decoder, memory Memory, words *nn.Node) Output {
	state := d.Start(p, memory, nn.Dims(words)[1])
	var hidden, attention []*nn.Node
	for time, word := range graph.Split(words, 2, nn.Dims(words)[2]) {
		var out Output
		out, state = d.Step(p, memory, state, graph.Squeeze(word, 2), graph.Const(words.Graph(), int32(time)))
		hidden, attention = append(hidden, out.Hidden), append(attention, out.Attention)
	}
	whole := Output{Hidden: graph.Stack(hidden, 2)}
	if attention[0] != nil {
		whole.Attention = graph.Stack(attention, 2)
	}
	return whole
}
