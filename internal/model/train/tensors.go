package train

import (
	"math/rand/v2"

	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/nn"
)

// rows returns the rows of a batch's images. With a source of chance, and
// flipped rows to choose, half of them are flipped.
func (p plan) rows(b batch, random *rand.Rand) *encoder.Rows {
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

// tensors returns a batch's rows; the words read, [size, slots, time]; each word
// to predict and its weight, which is zero for padding; and the two sides of
// its packing. hide, if given, says of each word read whether it becomes unknown.
func (p plan) tensors(b batch, rows *encoder.Rows, hide func() bool) ([]*nn.Tensor, error) {
	time, room := p.fit(b.time), p.room(b)
	read, words := make([]int32, p.size*p.slots*time), make([]int32, p.size*p.slots*time)
	targets, weights, places := make([]int32, room), make([]float32, room), make([]int32, room)
	next := 0
	for i, e := range b.examples {
		for j, caption := range e.captions {
			// Every word of the epoch weighs the same, whatever the length of its batch.
			start, weight := (i*p.slots+j)*time, float32(p.steps)/float32(p.words)
			if e.weights != nil {
				weight *= e.weights[j]
			}
			if room == len(read) { // nothing is packed
				next = start
			}
			read[start], targets[next+len(caption)] = tokenizer.Begin, tokenizer.End
			copy(targets[next:], caption)
			for k, word := range caption {
				if read[start+1+k] = word; hide != nil && hide() {
					read[start+1+k] = tokenizer.Unknown
				}
			}
			for place := start; place <= start+len(caption); place, next = place+1, next+1 {
				weights[next], places[next], words[place] = weight, int32(place), int32(next)
			}
			if e.cut != nil && e.cut[j] { // blaming the end token for a caption that never ended would breed more of them
				weights[next-1] = 0
			}
		}
	}
	features, err := rows.Batch(0, p.size)
	return []*nn.Tensor{
		features, nn.NewTensor(read, p.size, p.slots, time), nn.NewTensor(targets, room), nn.NewTensor(weights, room),
		nn.NewTensor(places, room, 1), nn.NewTensor(words, len(words), 1),
	}, err
}
