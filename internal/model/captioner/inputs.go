package captioner

import (
	"slices"

	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/nn"
)

// Inputs are all that a model is told of some images.
type Inputs struct {
	Rows *vision.Rows
	// Prompts has the tokens of each image's prompt, and is nil for a model that takes
	// none. A batch pads them to PromptLength, so that all batches have one shape.
	Prompts      [][]int32
	PromptLength int
}

// Len is the number of images.
func (in Inputs) Len() int { return in.Rows.Len() }

// Select returns the inputs at the given positions, which may repeat.
func (in Inputs) Select(positions []int) Inputs {
	selected := Inputs{Rows: in.Rows.Select(positions), PromptLength: in.PromptLength}
	for i := 0; i < len(positions) && in.Prompts != nil; i++ {
		selected.Prompts = append(selected.Prompts, in.Prompts[positions[i]])
	}
	return selected
}

// Slice returns the inputs from first up to, but not including, end.
func (in Inputs) Slice(first, end int) Inputs {
	if in.Rows = in.Rows.Slice(first, end); in.Prompts != nil {
		in.Prompts = in.Prompts[first:end]
	}
	return in
}

// Append returns these inputs followed by others for the same model.
func (in Inputs) Append(other Inputs) Inputs {
	return Inputs{Rows: in.Rows.Append(other.Rows), Prompts: slices.Concat(in.Prompts, other.Prompts), PromptLength: max(in.PromptLength, other.PromptLength)}
}

// Padded returns the inputs with one of a few prompt lengths, so that prompts of about one length share their code.
func (in Inputs) Padded() Inputs {
	step := 32
	for 8*step < in.PromptLength {
		step *= 2
	}
	in.PromptLength = (in.PromptLength + step - 1) / step * step
	return in
}

// Tensors lays out a [Batch] of size images. Past the last image it repeats those before.
func (in Inputs) Tensors(size int) ([]*nn.Tensor, error) {
	rows, err := in.Rows.Batch(0, size)
	if in.Prompts == nil {
		return []*nn.Tensor{rows}, err
	}
	tokens, lengths := make([]int32, size*in.PromptLength), make([]int32, size)
	for i := range size {
		lengths[i] = int32(copy(tokens[i*in.PromptLength:], in.Prompts[i%in.Len()]))
	}
	return []*nn.Tensor{rows, nn.NewTensor(tokens, size, in.PromptLength), nn.NewTensor(lengths, size, 1)}, err
}

// A Batch is [Inputs] inside a graph.
type Batch struct {
	Rows *nn.Node // [images, values]
	// Prompts is [images, time] and PromptLengths [images, 1]. Both are nil for a model that takes no prompt.
	Prompts, PromptLengths *nn.Node
	// Searched says that it is read for a search, which needs no gradient.
	Searched bool
}

// Take parts a program's inputs into the batch that [Inputs.Tensors] put first, and the rest.
func (m *Model) Take(nodes []*nn.Node) (Batch, []*nn.Node) {
	if !m.Prompted {
		return Batch{Rows: nodes[0]}, nodes[1:]
	}
	return Batch{Rows: nodes[0], Prompts: nodes[1], PromptLengths: nodes[2]}, nodes[3:]
}
