package train

import (
	"math/rand/v2"
	"slices"

	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/text"
)

// A Split is images with their captions.
type Split struct {
	Rows *encoder.Rows
	// Captions holds each image's captions as word ids, with no start or end token.
	Captions [][][]int32
}

// An example is an image with some of its captions.
type example struct {
	image    int
	captions [][]int32
}

// time is the number of words to predict in its longest caption, with the end token.
func (e example) time() (longest int) {
	for _, caption := range e.captions {
		longest = max(longest, len(caption)+1)
	}
	return longest
}

// A plan cuts a split into batches of [size, captions, time], where time is one
// of a few lengths, since each is compiled. Examples of like length go together,
// so that little of a batch is padding.
type plan struct {
	split          Split
	size, captions int
	times          []int // ascending
	steps          int   // in an epoch
	words          int   // to predict in an epoch
}

// A batch is examples that fit in time.
type batch struct {
	examples []example
	time     int
}

func newPlan(split Split, size, captions int) plan {
	p := plan{split: split}
	for _, all := range split.Captions {
		p.captions = max(p.captions, min(captions, len(all)))
		for _, caption := range all {
			p.words += len(caption) + 1
		}
	}
	var times []int
	for _, e := range p.examples(nil) {
		times = append(times, e.time())
	}
	slices.Sort(times)
	p.size = min(size, len(times))
	p.steps = (len(times) + p.size - 1) / p.size
	p.times = []int{times[len(times)-1]}
	// Another length pays for its compilation only over many long batches.
	if p.steps >= 100 && p.times[0] > 16 {
		for _, percentile := range []int{90, 55} {
			if time := times[len(times)*percentile/100]; 10*time <= 9*p.times[0] {
				p.times = slices.Insert(p.times, 0, time)
			}
		}
	}
	return p
}

// examples groups each image's captions, in a random order if there is a source of one.
func (p plan) examples(random *rand.Rand) (examples []example) {
	for image, all := range p.split.Captions {
		if random != nil && len(all) > p.captions {
			all = slices.Clone(all)
			shuffle(random, all)
		}
		for captions := range slices.Chunk(all, p.captions) {
			examples = append(examples, example{image, captions})
		}
	}
	return examples
}

// epoch returns the batches of one pass over every caption.
func (p plan) epoch(seed uint64, number int) (batches []batch) {
	random := rand.New(rand.NewPCG(seed, uint64(number)))
	examples := p.examples(random)
	shuffle(random, examples)
	length := func(e example) int {
		index, _ := slices.BinarySearch(p.times, e.time())
		return index
	}
	slices.SortStableFunc(examples, func(a, b example) int { return length(a) - length(b) })
	for chunk := range slices.Chunk(examples, p.size) {
		batches = append(batches, batch{chunk, p.times[length(chunk[len(chunk)-1])]})
	}
	shuffle(random, batches)
	return batches
}

// tensors returns a batch's rows; the words read and the words to predict,
// [size, captions, time]; and the weight of each of those, which is zero for padding.
func (p plan) tensors(b batch) ([]*nn.Tensor, error) {
	count := p.size * p.captions * b.time
	read, targets, weights := make([]int32, count), make([]int32, count), make([]float32, count)
	images := make([]int, len(b.examples))
	// Every word of the epoch weighs the same, whatever the length of its batch.
	weight := float32(p.steps) / float32(p.words)
	for i, e := range b.examples {
		images[i] = e.image
		for j, caption := range e.captions {
			start := (i*p.captions + j) * b.time
			read[start], targets[start+len(caption)] = text.Begin, text.End
			copy(read[start+1:], caption)
			copy(targets[start:], caption)
			for k := range len(caption) + 1 {
				weights[start+k] = weight
			}
		}
	}
	rows, err := p.split.Rows.Select(images).Batch(0, p.size)
	dims := []int{p.size, p.captions, b.time}
	return []*nn.Tensor{rows, nn.NewTensor(read, dims...), nn.NewTensor(targets, dims...), nn.NewTensor(weights, dims...)}, err
}

func shuffle[T any](random *rand.Rand, items []T) {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}
