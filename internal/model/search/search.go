package search

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/score"
)

// A Searcher captions images with a model's weights as they are at each call.
// It keeps its compiled code between calls, and is not safe for concurrent use.
type Searcher struct {
	// Frequencies weigh the n-grams for consensus, which needs them.
	Frequencies *score.Frequencies

	settings experiment.Search
	rules    rules
	model    *captioner.Model
	stepper  *stepper
	attend   *nn.Program
	// wasted counts the steps that were taken on a whole batch for a few of its images.
	wasted int
}

// New returns a searcher. It compiles nothing until it is used.
func New(device *nn.Device, model *captioner.Model, settings experiment.Search) *Searcher {
	longest := model.Sizes.Positions - 1
	settings.MaxWords = min(cmp.Or(settings.MaxWords, longest), longest)
	return &Searcher{
		settings: settings, rules: newRules(model.Tokenizer, settings), model: model,
		stepper: newStepper(device, model, settings), attend: attentionProgram(device, model),
	}
}

// Reseed changes what sampling draws from now on.
func (s *Searcher) Reseed(seed uint64) { s.settings.Seed = seed }

// Caption returns a candidate's text, or what is worth keeping of it if it was cut.
func (s *Searcher) Caption(c Candidate) string { return s.rules.caption(c) }

// Check refuses settings under which the model can write nothing.
func (s *Searcher) Check() error { return s.rules.check() }

// Candidates returns each image's finished beams or its samples, the best first. Samples may repeat.
func (s *Searcher) Candidates(ctx context.Context, inputs captioner.Inputs) (all [][]Candidate, err error) {
	if s.settings.Consensus && s.Frequencies == nil {
		return nil, errors.New("consensus needs the frequencies of the training captions")
	}
	size := s.batchSize(inputs.Len())
	for first := 0; first < inputs.Len(); first += size {
		part := inputs.Slice(first, min(first+size, inputs.Len()))
		images, err := s.strategies(part)
		if err != nil {
			return nil, err
		}
		batch, err := part.Tensors(size)
		if err == nil {
			err = s.search(ctx, batch, images)
		}
		if nn.Free(batch...); err != nil {
			return nil, err
		}
		for _, image := range images {
			candidates := image.state().done
			if s.settings.Consensus {
				agree(candidates, s.model.Tokenizer, s.Frequencies)
			}
			rank(candidates)
			all = append(all, candidates)
		}
	}
	return all, nil
}

const (
	// fewImages is the smallest batch, but for a single image, of a model whose policy bounds its search.
	fewImages = 4
	// patience is about as many steps as take the time in which the programs of a smaller batch load.
	patience = 16
)

// ChunkSize rounds a number of images up to whole batches. A model whose policy bounds its search has that bound in its place.
func (s *Searcher) ChunkSize(images int) int {
	images = cmp.Or(s.model.Policy.Search, images)
	size := s.batchSize(images)
	return (images + size - 1) / size * size
}

// batchSize has few answers, since each is compiled. A hundred slots or so keep a CPU's products efficient,
// and a handful of images need no more than one. A GPU takes as long over a hundred as over a thousand.
func (s *Searcher) batchSize(images int) int {
	switch most := s.model.Policy.Search; {
	case most > 0 && images >= fewImages:
		return max(1, min(fewImages+images/most*most, most)*2/(1+s.settings.Width()))
	case images < 8:
		return 1
	case s.settings.Sampling():
		return max(1, 160/s.settings.Width()) // a training batch, with five samples an image
	case images >= 256 && !s.stepper.device.IsCPU():
		return max(1, min(512, 1536/s.settings.Width()))
	}
	return max(1, 96/s.settings.Width())
}

func (s *Searcher) strategies(inputs captioner.Inputs) ([]strategy, error) {
	images := make([]strategy, inputs.Len())
	for i := range images {
		if !s.settings.Sampling() {
			images[i] = newBeam(s.settings.Width(), s.rules)
			continue
		}
		features, err := inputs.Rows.Floats(i)
		if err != nil {
			return nil, err
		}
		images[i] = newSampler(s.settings.Width(), s.settings.TopK, s.settings.TopP, s.rules, s.settings.Seed, features)
	}
	return images, nil
}

// search runs the images of one batch to their ends. Rows past them are padding.
func (s *Searcher) search(ctx context.Context, batch []*nn.Tensor, images []strategy) error {
	held, err := s.stepper.start(batch)
	if err != nil {
		return err
	}
	defer held.free()
	width, start := s.settings.Width(), s.model.Tokenizer.Special().Start
	isLive := func(image strategy) bool { return len(image.state().live) > 0 }
	isDone := func(image strategy) bool { return !isLive(image) }
	size, few := batch[0].Shape().Dim(0), s.batchSize(fewImages)
	for position := 0; slices.ContainsFunc(images, isLive); position++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		if s.model.Policy.Search > 0 && size > few {
			live := slices.DeleteFunc(slices.Clone(images), isDone)
			if len(live) <= few {
				s.wasted++
			}
			if len(live) <= few && s.wasted > patience {
				if err := s.stepper.keep(held, few, func(i int) int { return slices.Index(images, live[i%len(live)]) }); err != nil {
					return err
				}
				images, size = live, few
			}
		}
		slots := size * width
		tokens, parents := slices.Repeat([]int32{start}, slots), make([]int32, slots)
		for i, image := range images {
			for slot, h := range image.state().live {
				if parents[i*width+slot] = int32(i*width + h.parent); position > 0 {
					tokens[i*width+slot] = h.tokens[position-1]
				}
			}
		}
		next, err := s.stepper.step(held, tokens, parents, position)
		if err != nil {
			return err
		}
		for i, image := range images {
			if next.first = i * width; isLive(image) && !image.state().dictate() {
				image.advance(next)
			}
		}
	}
	return nil
}

// Close releases the compiled code.
func (s *Searcher) Close() {
	s.stepper.close()
	s.attend.Close()
}
