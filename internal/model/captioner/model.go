// Package captioner joins an encoder's tail, a decoder and a tokenizer into the
// model that is trained and searched, and several of those into an ensemble.
package captioner

import (
	"github.com/caplab/caplab/internal/model/packing"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// A Model is all that a run trains, with the tokenizer that it reads and writes by.
type Model struct {
	Params    nn.Scope
	Tail      vision.Tail
	Decoder   decoder.Decoder
	Sizes     decoder.Sizes
	Tokenizer tokenizer.Tokenizer
	// Large says that each shape takes long to compile, and each token long to compute.
	Large bool
}

// New adds a decoder to the scope that already holds tail. It reads captions of up to maxTokens tokens.
func New(scope nn.Scope, tail vision.Tail, options experiment.Decoder, t tokenizer.Tokenizer, maxTokens int) (*Model, error) {
	sizes := decoder.Sizes{Features: tail.Shape(), Vocabulary: t.Len(), Positions: maxTokens + 1}
	d, err := decoder.New(scope.In("decoder"), options, sizes)
	return &Model{scope, tail, d, sizes, t, false}, err
}

// Prepare takes a batch of an encoder's rows to the decoder's memory.
func (m *Model) Prepare(p *nn.Pass, rows *nn.Node) decoder.Memory {
	return m.Decoder.Prepare(p, m.Tail.Forward(p, rows))
}

// A packer is a decoder that skips padding inside its layers too.
type packer interface {
	ForwardPacked(p *nn.Pass, memory decoder.Memory, tokens *nn.Node, packed packing.Packing) decoder.Output
}

// Logits reads whole captions, [images, captions, time], and returns the logits
// after each token that is not padding, [tokens, vocabulary].
func (m *Model) Logits(p *nn.Pass, rows, tokens *nn.Node, packed packing.Packing) *nn.Node {
	if d, ok := m.Decoder.(packer); ok {
		return m.Decoder.Logits(p, d.ForwardPacked(p, m.Prepare(p, rows), tokens, packed).Hidden)
	}
	return m.Decoder.Logits(p, packed.Pack(m.Decoder.Forward(p, m.Prepare(p, rows), tokens).Hidden))
}
