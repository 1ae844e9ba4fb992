package search

import (
	"cmp"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// A stepper runs a decoder on the device, a token at a time.
type stepper struct {
	device   *nn.Device
	model    *captioner.Model
	settings experiment.Search
	// shortlist is how many of each slot's likeliest tokens the device returns, or zero for all.
	shortlist int
	begin     *nn.Program
	gather    *nn.Program
	next      *nn.Program // made once begin has told how many nodes the memory has
}

// tensors are what the device holds of a batch between steps.
type tensors struct{ memory, state []*nn.Tensor }

func (t *tensors) free() { nn.Free(slices.Concat(t.memory, t.state)...) }

func newStepper(on *nn.Device, model *captioner.Model, settings experiment.Search) *stepper {
	begin := nn.NewProgram(on, func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		batch, _ := model.Take(in)
		batch.Searched = true
		memory := model.Prepare(p, batch)
		count := graph.Const(batch.Rows.Graph(), make([]int32, 1+len(memory))) // by its shape, which needs no copy from the device
		return slices.Concat[[]*nn.Node]([]*nn.Node{count}, memory, model.Decoder.Start(p, memory, settings.Width()))
	}).Named("search start")
	s := &stepper{device: on, model: model, settings: settings, begin: begin}
	s.gather = nn.NewProgram(on, func(_ *nn.Pass, in []*nn.Node) (kept []*nn.Node) {
		for _, x := range in[1:] {
			kept = append(kept, graph.Gather(x, in[0]))
		}
		return kept
	}).Named("search narrowing")
	if !on.IsCPU() { // where Go reads the whole vocabulary in place, sooner than XLA sorts it
		s.shortlist = shortlist(settings, model.Sizes.Vocabulary)
	}
	return s
}

// shortlist is long enough to fill a beam after all that the rules may forbid. Sampling and house rules may need any token.
func shortlist(settings experiment.Search, vocabulary int) int {
	switch {
	case settings.Sampling() || !settings.Rules().None():
		return 0
	case settings.BanTrigrams:
		return min(settings.Width()+1+settings.MaxWords, vocabulary)
	}
	return min(settings.Width()+1, vocabulary)
}

// start reads a batch of images.
func (s *stepper) start(batch []*nn.Tensor) (*tensors, error) {
	outputs, err := s.begin.Run(batch...)
	if err != nil {
		return nil, err
	}
	defer nn.Free(outputs[0])
	count := outputs[0].Size() - 1
	if s.next == nil {
		s.next = nn.NewPredictor(s.device, func(p *nn.Pass, in []*nn.Node) []*nn.Node {
			return s.build(p, in[0], in[1], in[2], in[3:3+count], slices.Clone(in[3+count:]))
		}).Named("search step")
	}
	return &tensors{outputs[1 : 1+count], outputs[1+count:]}, nil
}

// build returns the next state, then the log-probabilities, and then
// the tokens of a shortlist or the tempered probabilities for sampling.
func (s *stepper) build(p *nn.Pass, tokens, parents, position *nn.Node, memory decoder.Memory, state decoder.State) []*nn.Node {
	if s.settings.Width() > 1 {
		for i, x := range state {
			slots := graph.Reshape(x, append([]int{-1}, nn.Dims(x)[2:]...)...) // [images·beams, ...]
			state[i] = graph.ReshapeWithShape(graph.Gather(slots, parents), x.Shape())
		}
	}
	out, next := s.model.Decoder.Step(p, memory, state, tokens, position)
	logits := s.model.Decoder.Logits(p, out.Hidden)
	logProbs := graph.LogSoftmax(logits, -1)
	if s.shortlist > 0 {
		top, which := graph.TopK(withoutReserved(logProbs, s.model.Tokenizer.Special()), s.shortlist, -1)
		return append(slices.Clip(next), top, which)
	}
	outputs := append(slices.Clip(next), logProbs)
	if s.settings.Sampling() {
		outputs = append(outputs, graph.Softmax(Tempered(logits, s.model.Tokenizer.Special(), cmp.Or(s.settings.Temperature, 1)), -1))
	}
	return outputs
}

// step reads each slot's last token into the state of the slot that it continues.
func (s *stepper) step(held *tensors, tokens, parents []int32, position int) (prediction, error) {
	width := s.settings.Width()
	inputs := []*nn.Tensor{nn.NewTensor(tokens, len(tokens)/width, width), nn.NewTensor(parents, len(parents), 1), nn.NewTensor([]int32{int32(position)})}
	outputs, err := s.next.Run(slices.Concat(inputs, held.memory, held.state)...)
	if nn.Free(inputs...); err != nil {
		return prediction{}, err
	}
	state, distributions := outputs[:len(held.state)], outputs[len(held.state):]
	defer nn.Free(slices.Concat(held.state, distributions)...)
	held.state = state
	next := prediction{width: distributions[0].Shape().Dim(-1), logProbs: nn.Floats(distributions[0])}
	if s.shortlist > 0 {
		next.tokens = nn.Ints(distributions[1])
	} else if s.settings.Sampling() {
		next.tempered = nn.Floats(distributions[1])
	}
	return next, nil
}

// keep narrows a batch to so many images. from gives the place that each had.
func (s *stepper) keep(held *tensors, images int, from func(int) int) error {
	places := make([]int32, images)
	for i := range places {
		places[i] = int32(from(i))
	}
	index := nn.NewTensor(places, images, 1)
	defer nn.Free(index)
	kept, err := s.gather.Run(slices.Concat([]*nn.Tensor{index}, held.memory, held.state)...)
	if err == nil {
		held.free()
		held.memory, held.state = kept[:len(held.memory)], kept[len(held.memory):]
	}
	return err
}

func (s *stepper) close() {
	s.gather.Close()
	if s.begin.Close(); s.next != nil {
		s.next.Close()
	}
}

// Tempered returns the logits from which tokens are drawn. It leaves out the
// reserved ones, which at a low temperature could take all the probability.
func Tempered(logits *nn.Node, special tokenizer.Special, temperature float64) *nn.Node {
	return graph.DivScalar(withoutReserved(logits, special), temperature)
}

func withoutReserved(logits *nn.Node, special tokenizer.Special) *nn.Node {
	bars := make([]float32, logits.Shape().Dim(-1))
	for _, token := range special.Reserved {
		bars[token] = -1e9
	}
	return graph.Add(logits, nn.Along(logits, graph.Const(logits.Graph(), bars)))
}
