// Package captioner joins an encoder's tail, a decoder and a tokenizer into the
// model that is trained and searched, and several of those into an ensemble.
package captioner

import (
	"context"
	"io"

	"github.com/caplab/caplab/internal/model/packing"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// A Model is all that a run trains, with the tokenizer that it reads and writes by.
type Model struct {
	Params nn.Scope
	// Start, unless it is nil, sets what depends on the training images before the first step.
	Start func(device *nn.Device, training *vision.Rows) error
	// Precompute, unless it is nil, does once the part of Prepare that training never changes, and
	// keeps that in the cache. What it returns serves in place of the inputs. status may be nil.
	Precompute func(ctx context.Context, device *nn.Device, inputs Inputs, status io.Writer) (Inputs, error)
	// Prepare reads each image of a batch once, for all of its captions or beams.
	Prepare   func(p *nn.Pass, batch Batch) decoder.Memory
	Decoder   Writer
	Sizes     decoder.Sizes
	Tokenizer tokenizer.Tokenizer
	// Prompted says that its [Inputs] have prompts.
	Prompted bool
	// Fluent says that it can caption before any training, so epoch 0 is validated and may be the best.
	Fluent bool
	Policy BatchPolicy
}

// A Writer is a [decoder.Decoder] from its memory on.
type Writer interface {
	Forward(p *nn.Pass, memory decoder.Memory, words *nn.Node) decoder.Output
	Start(p *nn.Pass, memory decoder.Memory, beams int) decoder.State
	Step(p *nn.Pass, memory decoder.Memory, state decoder.State, words, position *nn.Node) (decoder.Output, decoder.State)
	Logits(p *nn.Pass, hidden *nn.Node) *nn.Node
}

// A BatchPolicy says how to cut a model's work into batches. The zero value suits a small model.
type BatchPolicy struct {
	// OneShape gives every training batch one length and one packing, where each shape takes long to compile.
	OneShape bool
	// OneStep takes a single training step in each call, where a step is work enough for a GPU.
	OneStep bool
	// Search is the most images in a greedy search, where padding a larger batch would cost much. Such
	// a batch is also narrowed once most of its images have ended, so its memory and state must have them on the first axis.
	Search int
}

// New adds a decoder to the scope that already holds tail. It reads captions of up to maxTokens tokens.
func New(scope nn.Scope, tail vision.Tail, options experiment.Decoder, t tokenizer.Tokenizer, maxTokens int) (*Model, error) {
	sizes := decoder.Sizes{Features: tail.Shape(), Vocabulary: t.Len(), Positions: maxTokens + 1}
	d, err := decoder.New(scope.In("decoder"), options, sizes)
	prepare := func(p *nn.Pass, batch Batch) decoder.Memory { return d.Prepare(p, tail.Forward(p, batch.Rows)) }
	return &Model{Params: scope, Start: tail.Start, Prepare: prepare, Decoder: d, Sizes: sizes, Tokenizer: t}, err
}

// A packer is a decoder that skips padding inside its layers too.
type packer interface {
	ForwardPacked(p *nn.Pass, memory decoder.Memory, tokens *nn.Node, packed packing.Packing) decoder.Output
}

// Logits reads whole captions, [images, captions, time], and returns the logits
// after each token that is not padding, [tokens, vocabulary].
func (m *Model) Logits(p *nn.Pass, batch Batch, tokens *nn.Node, packed packing.Packing) *nn.Node {
	if d, ok := m.Decoder.(packer); ok {
		return m.Decoder.Logits(p, d.ForwardPacked(p, m.Prepare(p, batch), tokens, packed).Hidden)
	}
	return m.Decoder.Logits(p, packed.Pack(m.Decoder.Forward(p, m.Prepare(p, batch), tokens).Hidden))
}
