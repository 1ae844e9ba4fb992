package search

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/score"
)

// A Searcher captions images with a model's weights as they are at each call.
// It keeps its compiled code between calls, and is not safe for concurrent use.
type Searcher struct {
	// Frequencies weigh the n-grams for consensus, which needs them.
	Frequencies *score.Frequencies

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
	width := settings.Width()
	s := &Searcher{settings: settings, sizes: model.Sizes}

	s.begin = nn.NewProgram(device, func(p *nn.Pass, inputs []*nn.Node) []*nn.Node {
		memory := model.Prepare(p, inputs[0])
		s.memories = len(memory)
		return slices.Concat[[]*nn.Node](memory, model.Decoder.Start(p, memory, width))
	})
	s.step = nn.NewPredictor(device, func(p *nn.Pass, inputs []*nn.Node) []*nn.Node {
		words, parents, position := inputs[0], inputs[1], inputs[2]
		memory, state := inputs[3:3+s.memories], slices.Clone(inputs[3+s.memories:])
		if width > 1 {
			for i, x := range state {
				slots := graph.Reshape(x, append([]int{-1}, nn.Dims(x)[2:]...)...) // [images·beams, ...]
				state[i] = graph.ReshapeWithShape(graph.Gather(slots, parents), x.Shape())
			}
		}
		out, next := model.Decoder.Step(p, memory, state, words, position)
		logits := model.Decoder.Logits(p, out.Hidden)
		views := []*nn.Node{graph.LogSoftmax(logits, -1)}
		if settings.Sampling() {
			views = append(views, graph.Softmax(Tempered(logits, cmp.Or(settings.Temperature, 1)), -1))
		}
		return append(views, next...)
	})
	s.look = nn.NewProgram(device, func(p *nn.Pass, inputs []*nn.Node) []*nn.Node {
		attention := model.Decoder.Forward(p, model.Prepare(p, inputs[0]), inputs[1]).Attention
		s.blind = attention == nil
		return []*nn.Node{cmp.Or(attention, graph.Const(inputs[0].Graph(), float32(0)))}
	})
	return s
}

// Tempered returns the logits from which words are drawn. It leaves out the
// reserved ones, which at a low temperature could take all the probability.
func Tempered(logits *nn.Node, temperature float64) *nn.Node {
	bars := make([]float32, logits.Shape().Dim(-1))
	bars[tokenizer.Pad], bars[tokenizer.Begin], bars[tokenizer.Unknown] = -1e9, -1e9, -1e9
	return graph.DivScalar(graph.Add(logits, nn.Along(logits, graph.Const(logits.Graph(), bars))), temperature)
}

// Reseed changes what sampling draws from now on.
func (s *Searcher) Reseed(seed uint64) { s.settings.Seed = seed }

// Captions returns the word ids of each image's best caption. status may be nil.
func (s *Searcher) Captions(ctx context.Context, rows *encoder.Rows, status io.Writer) ([][]int32, error) {
	captions := make([][]int32, 0, rows.Len())
	err := s.each(ctx, rows, status, func(ranked []Candidate) { captions = append(captions, ranked[0].Words) })
	return captions, err
}

// Candidates returns each image's finished beams or its samples, the best first.
// Samples may repeat. status may be nil.
func (s *Searcher) Candidates(ctx context.Context, rows *encoder.Rows, status io.Writer) (all [][]Candidate, err error) {
	err = s.each(ctx, rows, status, func(ranked []Candidate) { all = append(all, ranked) })
	return all, err
}

func (s *Searcher) each(ctx context.Context, rows *encoder.Rows, status io.Writer, found func(ranked []Candidate)) error {
	if s.settings.Consensus && s.Frequencies == nil {
		return errors.New("consensus needs the frequencies of the training captions")
	}
	bar := progress.Count(status, "captioning", rows.Len())
	defer bar.Close()
	size := s.batchSize(rows.Len())
	for first := 0; first < rows.Len(); first += size {
		images, err := s.strategies(rows.Slice(first, min(first+size, rows.Len())))
		if err != nil {
			return err
		}
		batch, err := rows.Batch(first, size)
		if err == nil {
			err = s.search(ctx, batch, images)
		}
		if nn.Free(batch); err != nil {
			return err
		}
		for _, image := range images {
			candidates := image.state().done
			if s.settings.Consensus {
				agree(candidates, s.Frequencies)
			}
			rank(candidates)
			found(candidates)
		}
		bar.Add(len(images))
	}
	return nil
}

// batchSize has few answers, since each is compiled. A hundred slots or so keep
// the products efficient, and a handful of images need no more than one.
func (s *Searcher) batchSize(images int) int {
	switch {
	case images < 8:
		return 1
	case s.settings.Sampling():
		return max(1, 160/s.settings.Width()) // a training batch, with five samples an image
	}
	return max(1, 96/s.settings.Width())
}

func (s *Searcher) strategies(rows *encoder.Rows) ([]strategy, error) {
	r := rules{s.settings.MaxWords, s.settings.LengthPenalty, s.settings.BanTrigrams}
	images := make([]strategy, rows.Len())
	for i := range images {
		if !s.settings.Sampling() {
			images[i] = newBeam(s.settings.Width(), r)
			continue
		}
		features, err := rows.Floats(i)
		if err != nil {
			return nil, err
		}
		images[i] = newSampler(s.settings.Width(), s.settings.TopK, s.settings.TopP, r, s.settings.Seed, features)
	}
	return images, nil
}

// search runs the images of one batch to their ends. Rows past them are padding.
func (s *Searcher) search(ctx context.Context, batch *nn.Tensor, images []strategy) error {
	held, err := s.begin.Run(batch) // the memory, and then the state
	if err != nil {
		return err
	}
	defer func() { nn.Free(held...) }()
	isLive := func(image strategy) bool { return len(image.state().live) > 0 }
	for position := 0; slices.ContainsFunc(images, isLive); position++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		inputs := s.inputs(images, batch.Shape().Dim(0), position)
		outputs, err := s.step.Run(slices.Concat(inputs, held)...)
		if nn.Free(inputs...); err != nil {
			return err
		}
		views := outputs[:len(outputs)-len(held[s.memories:])] // each [images, slots, vocabulary]
		logProbs := nn.Floats(views[0])
		tempered := logProbs
		if len(views) > 1 {
			tempered = nn.Floats(views[1])
		}
		nn.Free(views...)
		nn.Free(held[s.memories:]...)
		held = append(held[:s.memories], outputs[len(views):]...)
		for i, image := range images {
			if from := i * s.settings.Width() * s.sizes.Vocabulary; isLive(image) {
				image.advance(prediction{s.sizes.Vocabulary, logProbs[from:], tempered[from:]})
			}
		}
	}
	return nil
}

// inputs returns each slot's last word, the slot whose state it continues, and the position.
func (s *Searcher) inputs(images []strategy, size, position int) []*nn.Tensor {
	width := s.settings.Width()
	words, parents := slices.Repeat([]int32{tokenizer.Begin}, size*width), make([]int32, size*width)
	for i, image := range images {
		for slot, h := range image.state().live {
			parents[i*width+slot] = int32(i*width + h.parent)
			if position > 0 {
				words[i*width+slot] = h.words[position-1]
			}
		}
	}
	return []*nn.Tensor{nn.NewTensor(words, size, width), nn.NewTensor(parents, size*width, 1), nn.NewTensor([]int32{int32(position)})}
}

// Close releases the compiled code.
func (s *Searcher) Close() {
	s.begin.Close()
	s.step.Close()
	s.look.Close()
}
