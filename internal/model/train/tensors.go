package train

import (
	"math/rand/v2"
	"slices"

	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/lib/nn"
)

// positions returns where a batch's images are in allImages. With a source of
// chance, and flipped rows to choose, half of them are flipped.
func (p plan) positions(b batch, random *rand.Rand) []int {
	positions := make([]int, len(b.examples))
	for i, e := range b.examples {
		if positions[i] = e.image; random != nil && p.split.Flipped.Rows != nil {
			positions[i] += random.IntN(2) * p.split.Images.Len()
		}
	}
	return positions
}

// positionTensor stands for the rows at positions where they are resident. It pads as their batch would.
func (p plan) positionTensor(positions []int) *nn.Tensor {
	padded := make([]int32, p.size)
	for i := range padded {
		padded[i] = int32(positions[i%len(positions)])
	}
	return nn.NewTensor(padded, p.size, 1)
}

// inputs are what a training step reads, as tensors or as the nodes that stand for them.
type inputs[T any] struct {
	images           []T // as [captioner.Inputs.Tensors] lays them out
	read             T   // the tokens read, [images, captions, time]
	targets, weights T   // of each token to predict; the weight is zero for padding
	positions, index T   // the two sides of the packing
	// A batch that is only measured lacks these.
	noise, schedule, averageShare T
}

// fields has the order in which a program takes those after the images.
func (in *inputs[T]) fields() []*T {
	return []*T{&in.read, &in.targets, &in.weights, &in.positions, &in.index, &in.noise, &in.schedule, &in.averageShare}
}

func list(in inputs[*nn.Tensor]) []*nn.Tensor {
	tensors := slices.Clone(in.images)
	for _, field := range in.fields() {
		if *field != nil {
			tensors = append(tensors, *field)
		}
	}
	return tensors
}

func named(model *captioner.Model, nodes []*nn.Node) (in inputs[*nn.Node]) {
	_, rest := model.Take(nodes)
	in.images = slices.Clone(nodes[:len(nodes)-len(rest)])
	for i, node := range rest {
		*in.fields()[i] = node
	}
	return in
}

// tensors lays out a batch that is only measured.
func (p plan) tensors(b batch) (in inputs[*nn.Tensor], err error) {
	in = p.captionTensors(b, nil)
	in.images, err = p.allImages.Select(p.positions(b, nil)).Tensors(p.size)
	return in, err
}

// captionTensors lays out a batch's captions. hide, if given, says of each token read whether it becomes unknown.
func (p plan) captionTensors(b batch, hide func() bool) inputs[*nn.Tensor] {
	time, capacity := p.fit(b.time), p.capacity(b)
	read, index := make([]int32, p.size*p.captionsPerImage*time), make([]int32, p.size*p.captionsPerImage*time)
	targets, weights, positions := make([]int32, capacity), make([]float32, capacity), make([]int32, capacity)
	next := 0
	for i, e := range b.examples {
		for j, caption := range e.captions {
			start, weight := (i*p.captionsPerImage+j)*time, p.tokenWeight()
			if e.weights != nil {
				weight *= e.weights[j]
			}
			if capacity == len(read) { // nothing is packed
				next = start
			}
			read[start], targets[next+len(caption)] = p.special.Start, p.special.End
			copy(targets[next:], caption)
			for k, token := range caption {
				if read[start+1+k] = token; hide != nil && hide() {
					read[start+1+k] = p.special.Unknown
				}
			}
			for position := start; position <= start+len(caption); position, next = position+1, next+1 {
				weights[next], positions[next], index[position] = weight, int32(position), int32(next)
			}
			if e.cut != nil && e.cut[j] { // blaming the end token for a caption that never ended would breed more of them
				weights[next-1] = 0
			}
		}
	}
	return inputs[*nn.Tensor]{
		read:    nn.NewTensor(read, p.size, p.captionsPerImage, time),
		targets: nn.NewTensor(targets, capacity), weights: nn.NewTensor(weights, capacity),
		positions: nn.NewTensor(positions, capacity, 1), index: nn.NewTensor(index, len(index), 1),
	}
}

// tokenWeight is the same for every token of an epoch, whatever the length of its batch.
func (p plan) tokenWeight() float32 { return float32(p.steps) / float32(p.tokens) }
