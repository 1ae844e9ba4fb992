package train

import (
	"math/rand/v2"

	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/nn"
)

// rows returns the rows of a batch's images. With a source of chance, and
// flipped rows to choose, half of them are flipped.
func (p plan) rows(b batch, random *rand.Rand) *vision.Rows {
	rows, images := p.split.Rows, make([]int, len(b.examples))
	for i, e := range b.examples {
		images[i] = e.image
	}
	if random == nil || p.split.Flipped == nil {
		return rows.Select(images)
	}
	chosen := make([]int, len(images))
	for i := range chosen {
		chosen[i] = i + random.IntN(2)*len(images)
	}
	return rows.Select(images).Append(p.split.Flipped.Select(images)).Select(chosen)
}

// inputs are what a training step reads, as tensors or as the nodes that stand for them.
type inputs[T any] struct {
	rows             T
	read             T // the tokens read, [images, captions, time]
	targets, weights T // of each token to predict; the weight is zero for padding
	positions, index T // the two sides of the packing
	// A batch that is only measured lacks these.
	noise, schedule, averageShare T
}

// fields has the order in which a program takes them.
func (in *inputs[T]) fields() []*T {
	return []*T{&in.rows, &in.read, &in.targets, &in.weights, &in.positions, &in.index, &in.noise, &in.schedule, &in.averageShare}
}

func list(in inputs[*nn.Tensor]) (tensors []*nn.Tensor) {
	for _, field := range in.fields() {
		if *field != nil {
			tensors = append(tensors, *field)
		}
	}
	return tensors
}

func named(nodes []*nn.Node) (in inputs[*nn.Node]) {
	for i, node := range nodes {
		*in.fields()[i] = node
	}
	return in
}

// tensors lays a batch out. hide, if given, says of each token read whether it becomes unknown.
func (p plan) tensors(b batch, rows *vision.Rows, hide func() bool) (inputs[*nn.Tensor], error) {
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
	features, err := rows.Batch(0, p.size)
	return inputs[*nn.Tensor]{
		rows: features, read: nn.NewTensor(read, p.size, p.captionsPerImage, time),
		targets: nn.NewTensor(targets, capacity), weights: nn.NewTensor(weights, capacity),
		positions: nn.NewTensor(positions, capacity, 1), index: nn.NewTensor(index, len(index), 1),
	}, err
}

// tokenWeight is the same for every token of an epoch, whatever the length of its batch.
func (p plan) tokenWeight() float32 { return float32(p.steps) / float32(p.tokens) }
