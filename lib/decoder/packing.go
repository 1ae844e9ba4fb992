package decoder

import (
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/nn"
)

// A Packing says which of a batch's places, [images, captions, time], hold
// words and which hold padding, so that work is spent on the words alone. The
// zero Packing takes every place for a word.
type Packing struct {
	// Places has the flat index of each word, [words, 1]. Spare words may point anywhere.
	Places *nn.Node
	// Words has each place's index in Places, [places, 1]. Padding may point
	// anywhere, since no word depends on the places after it.
	Words *nn.Node
}

// pack takes [..., width], with a row for each place, to [words, width].
func (k Packing) pack(x *nn.Node) *nn.Node {
	x = graph.Reshape(x, -1, x.Shape().Dim(-1))
	if k.Places == nil {
		return x
	}
	return nn.Reorder(x, k.Places, k.Words)
}

// unpack undoes pack, and returns [rows, columns, width].
func (k Packing) unpack(x *nn.Node, rows, columns int) *nn.Node {
	if k.Places != nil {
		x = nn.Reorder(x, k.Words, k.Places)
	}
	return graph.Reshape(x, rows, columns, -1)
}

// A packer is a decoder that skips padding inside its layers too.
type packer interface {
	forwardPacked(p *nn.Pass, memory Memory, words *nn.Node, packing Packing) *nn.Node
}

// Logits reads whole captions, [images, captions, time], and returns the logits
// after each word that is not padding, [words, vocabulary].
func (m *Model) Logits(p *nn.Pass, rows, words *nn.Node, packing Packing) *nn.Node {
	if d, ok := m.Decoder.(packer); ok {
		return m.Decoder.Logits(p, d.forwardPacked(p, m.Prepare(p, rows), words, packing))
	}
	return m.Decoder.Logits(p, packing.pack(m.Decoder.Forward(p, m.Prepare(p, rows), words).Hidden))
}
