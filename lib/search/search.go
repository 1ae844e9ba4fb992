package search

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/progress"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/text"
)

// A Searcher captions images with a model's weights as they are at each call.
// It keeps its compiled code between calls, and is not safe for concurrent use.
type Searcher struct {
	settings          experiment.Search
	sizes             decoder.Sizes
	begin, step, look *nn.Program

	// These are learned as the programs are built.
	memories int  // how many of begin's outputs are memory; the rest are state
	blind    bool // the decoder gives no attention
}

// New returns a searcher. It compiles nothing until it is used.
func New(device *nn.Device, model *decoder.Model, settings experiment.Search) *Searcher {
	longest := model.Sizes.Positions - 1
	settings.MaxWords = min(cmp.Or(settings.MaxWords, longest), longest)
	settings.Beam = max(settings.Beam, 1)
	s := &Searcher{settings: settings, sizes: model.Sizes}

	s.begin = nn.NewProgram(device, func(p *nn.Pass, inputs []*nn.Node) []*nn.Node {
		memory := model.Prepare(p, inputs[0])
		s.memories = len(memory)
		return slices.Concat[[]*nn.Node](memory, model.Decoder.Start(p, memory, settings.Beam))
	})
	s.step = nn.NewProgram(device, func(p *nn.Pass, inputs []*nn.Node) []*nn.Node {
		words, parents, position := inputs[0], inputs[1], inputs[2]
		memory, state := inputs[3:3+s.memories], slices.Clone(inputs[3+s.memories:])
		if settings.Beam > 1 {
			for i, x := range state {
				slots := graph.Reshape(x, settings.Beam*nn.Dims(x)[0], -1) // [images·beams, rest]
				state[i] = graph.ReshapeWithShape(graph.Gather(slots, parents), x.Shape())
			}
		}
		out, next := model.Decoder.Step(p, memory, state, words, position)
		return append([]*nn.Node{graph.LogSoftmax(model.Decoder.Logits(p, out.Hidden), -1)}, next...)
	})
	s.look = nn.NewProgram(device, func(p *nn.Pass, inputs []*nn.Node) []*nn.Node {
		attention := model.Decoder.Forward(p, model.Prepare(p, inputs[0]), inputs[1]).Attention
		s.blind = attention == nil
		return []*nn.Node{cmp.Or(attention, graph.Const(inputs[0].Graph(), float32(0)))}
	})
	return s
}

// Captions returns the word ids of each image's caption. status may be nil.
func (s *Searcher) Captions(ctx context.Context, rows *encoder.Rows, status io.Writer) ([][]int32, error) {
	bar := progress.Count(status, "captioning", rows.Len())
	defer bar.Close()
	// Each batch size is compiled, so there are few: about a hundred slots keep
	// the products efficient, and a handful of images need no more than one.
	size := max(1, 96/s.settings.Beam)
	if rows.Len() < 8 {
		size = 1
	}
	captions := make([][]int32, 0, rows.Len())
	for first := 0; first < rows.Len(); first += size {
		beams := make([]*beam, min(size, rows.Len()-first))
		for i := range beams {
			beams[i] = newBeam(s.settings.Beam, s.settings.LengthPenalty)
		}
		batch, err := rows.Batch(first, size)
		if err == nil {
			err = s.search(ctx, batch, beams)
		}
		if nn.Free(batch); err != nil {
			return nil, err
		}
		for _, b := range beams {
			captions = append(captions, b.best)
		}
		bar.Add(len(beams))
	}
	return captions, nil
}

// search runs the beams of one batch to their ends. Rows past the beams are padding.
func (s *Searcher) search(ctx context.Context, batch *nn.Tensor, beams []*beam) error {
	held, err := s.begin.Run(batch) // the memory, and then the state
	if err != nil {
		return err
	}
	defer func() { nn.Free(held...) }()
	images, width := batch.Shape().Dim(0), s.settings.Beam
	for position := 0; slices.ContainsFunc(beams, func(b *beam) bool { return len(b.live) > 0 }); position++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		words, parents := slices.Repeat([]int32{text.Begin}, images*width), make([]int32, images*width)
		for image, b := range beams {
			for slot, h := range b.live {
				parents[image*width+slot] = int32(image*width + h.parent)
				if position > 0 {
					words[image*width+slot] = h.words[position-1]
				}
			}
		}
		inputs := []*nn.Tensor{
			nn.NewTensor(words, images, width), nn.NewTensor(parents, images*width, 1), nn.NewTensor([]int32{int32(position)}),
		}
		outputs, err := s.step.Run(slices.Concat(inputs, held)...)
		if nn.Free(inputs...); err != nil {
			return err
		}
		logProbs := nn.Floats(outputs[0]) // [images, beams, vocabulary]
		nn.Free(outputs[0])
		nn.Free(held[s.memories:]...)
		held = append(held[:s.memories], outputs[1:]...)
		for image, b := range beams {
			b.advance(logProbs[image*width*s.sizes.Vocabulary:], s.sizes.Vocabulary, position == s.settings.MaxWords)
		}
	}
	return nil
}

// Close releases the compiled code.
func (s *Searcher) Close() {
	s.begin.Close()
	s.step.Close()
	s.look.Close()
}
