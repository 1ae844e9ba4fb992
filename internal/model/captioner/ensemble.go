package captioner

import (
	"math"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/nn"
)

// A Member is a trained model, and the span of an ensemble's rows that it reads.
type Member struct {
	*Model
	From, To int
}

// NewEnsemble returns a model that gives each word the mean of its members'
// probabilities. They must share a vocabulary, and scope must hold their
// parameters. Its attention is that of the first member.
func NewEnsemble(scope nn.Scope, members []Member) *Model {
	e := &ensemble{members: members, memories: make([]int, len(members)), states: make([]int, len(members)), widths: make([]int, len(members))}
	sizes := members[0].Sizes
	for _, member := range members {
		sizes.Positions = min(sizes.Positions, member.Sizes.Positions)
	}
	return &Model{Params: scope, Prepare: e.prepare, Decoder: e, Sizes: sizes, Tokenizer: members[0].Tokenizer}
}

// An ensemble's memory, state and hidden states are its members', side by side.
type ensemble struct {
	members []Member
	// How much of each belongs to each member is learned as the graphs are built.
	memories, states, widths []int
}

func share(all []*nn.Node, counts []int, member int) []*nn.Node {
	for _, count := range counts[:member] {
		all = all[count:]
	}
	return all[:counts[member]:counts[member]]
}

func (e *ensemble) prepare(p *nn.Pass, batch Batch) (memory decoder.Memory) {
	for i, m := range e.members {
		own := m.Prepare(p, Batch{Rows: graph.SliceAxis(batch.Rows, 1, graph.AxisRange(m.From, m.To))})
		memory, e.memories[i] = append(memory, own...), len(own)
	}
	return memory
}

func (e *ensemble) Forward(p *nn.Pass, memory decoder.Memory, words *nn.Node) decoder.Output {
	return e.join(func(i int, d Writer) decoder.Output {
		return d.Forward(p, share(memory, e.memories, i), words)
	})
}

func (e *ensemble) Start(p *nn.Pass, memory decoder.Memory, beams int) (state decoder.State) {
	for i, m := range e.members {
		own := m.Decoder.Start(p, share(memory, e.memories, i), beams)
		state, e.states[i] = append(state, own...), len(own)
	}
	return state
}

func (e *ensemble) Step(p *nn.Pass, memory decoder.Memory, state decoder.State, words, position *nn.Node) (decoder.Output, decoder.State) {
	var next decoder.State
	out := e.join(func(i int, d Writer) decoder.Output {
		out, own := d.Step(p, share(memory, e.memories, i), share(state, e.states, i), words, position)
		next = append(next, own...)
		return out
	})
	return out, next
}

func (e *ensemble) join(run func(member int, d Writer) decoder.Output) (joined decoder.Output) {
	hidden := make([]*nn.Node, len(e.members))
	for i, m := range e.members {
		out := run(i, m.Decoder)
		if hidden[i], e.widths[i] = out.Hidden, out.Hidden.Shape().Dim(-1); i == 0 {
			joined.Attention = out.Attention
		}
	}
	joined.Hidden = graph.Concatenate(hidden, -1)
	return joined
}

func (e *ensemble) Logits(p *nn.Pass, hidden *nn.Node) *nn.Node {
	var sum *nn.Node
	from := 0
	for i, m := range e.members {
		own := graph.SliceAxis(hidden, hidden.Rank()-1, graph.AxisRange(from, from+e.widths[i]))
		probabilities := graph.Softmax(m.Decoder.Logits(p, own), -1)
		if from += e.widths[i]; i == 0 {
			sum = probabilities
		} else {
			sum = graph.Add(sum, probabilities)
		}
	}
	return graph.AddScalar(graph.Log(sum), -math.Log(float64(len(e.members))))
}
