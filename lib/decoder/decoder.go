package decoder

import (
	"fmt"
	"sync"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// A Decoder is one architecture with its parameters.
type Decoder interface {
	// Prepare does the work that depends on the image alone.
	Prepare(p *nn.Pass, image encoder.Features) Memory
	// Forward reads whole captions, [images, captions, time], for training. Its
	// output at each time may depend only on the words up to that one.
	Forward(p *nn.Pass, memory Memory, words *nn.Node) Output
	// Start returns the state of beams captions an image, before any word.
	Start(p *nn.Pass, memory Memory, beams int) State
	// Step reads one word of each caption, [images, beams], at an int32 scalar
	// position. Its output is that of Forward, without the time axis.
	Step(p *nn.Pass, memory Memory, state State, words, position *nn.Node) (Output, State)
	// Logits takes hidden states, [..., width], to [..., vocabulary].
	Logits(p *nn.Pass, hidden *nn.Node) *nn.Node
}

// Memory is what a decoder keeps of an image. Each node is [images, ...].
type Memory []*nn.Node

// State is what a decoder keeps of the words so far. Each node is
// [images, beams, ...], and search may reorder or repeat the beams.
type State []*nn.Node

// Output is a decoder's view at each word.
type Output struct {
	Hidden *nn.Node // [images, captions, time, width]
	// Attention is where in the grid the decoder looked, [images, captions,
	// time, cells], summing to one over the cells. It is nil if there is no grid
	// or no attention, and costs nothing unless it is used.
	Attention *nn.Node
}

// Sizes are what a decoder must fit.
type Sizes struct {
	Features   encoder.Shape
	Vocabulary int
	// Positions is the most words that it reads, the start token included.
	Positions int
}

type builder func(nn.Scope, experiment.Decoder, Sizes) (Decoder, error)

var builders sync.Map // name → builder

// Register makes an architecture known by the name of its options. defaults is
// what an experiment gets for the options that it does not set.
func Register[O experiment.Decoder](defaults O, build func(s nn.Scope, options O, sizes Sizes) (Decoder, error)) {
	experiment.RegisterDecoder(defaults)
	builders.Store(defaults.Name(), builder(func(s nn.Scope, options experiment.Decoder, sizes Sizes) (Decoder, error) {
		typed, ok := options.(O)
		if !ok {
			return nil, fmt.Errorf("decoder %s takes options of type %T, not %T", defaults.Name(), defaults, options)
		}
		return build(s, typed, sizes)
	}))
}

// New builds the decoder that options name, with its parameters in scope.
func New(scope nn.Scope, options experiment.Decoder, sizes Sizes) (d Decoder, err error) {
	stored, _ := builders.Load(options.Name())
	build, ok := stored.(builder)
	if !ok {
		return nil, fmt.Errorf("this program has no decoder named %q; %s", options.Name(), advice.Unregistered())
	}
	if panicked := nn.Try(func() { d, err = build(scope, options, sizes) }); panicked != nil {
		return nil, panicked
	}
	return d, err
}
