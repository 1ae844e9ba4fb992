package train

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/lib/dataset"
)

// A Split is images with their captions.
type Split struct {
	Images captioner.Inputs
	// Flipped, unless it is zero, has the same images with left and right swapped. Each
	// step shows an image one way or the other, at random.
	Flipped captioner.Inputs
	// Captions holds each image's captions as tokens, with no start or end token.
	Captions [][][]int32
}

// EncodeCaptions returns each image's captions as tokens, and how many had to be cut.
func EncodeCaptions(images []dataset.Image, t tokenizer.Tokenizer, maxWords int) (ids [][][]int32, cut int) {
	ids = make([][][]int32, len(images))
	for i, image := range images {
		for _, caption := range image.Captions {
			words := t.Encode(caption)
			if len(words) > maxWords {
				words, cut = t.Trim(words[:maxWords]), cut+1
				words = words[:min(len(words), maxWords)]
			}
			ids[i] = append(ids[i], words)
		}
	}
	return ids, cut
}

// all returns the images, followed by any flipped ones.
func (s Split) all() captioner.Inputs {
	if s.Flipped.Rows == nil {
		return s.Images
	}
	return s.Images.Append(s.Flipped)
}

// An example is an image with some of its captions.
type example struct {
	image    int
	captions [][]int32
	weights  []float32 // of each caption; nil where all weigh one
	cut      []bool    // of each sample: it ran out of room, and did not choose to end
}

// time is the number of tokens to predict in its longest caption, with the end token.
func (e example) time() (longest int) {
	for _, caption := range e.captions {
		longest = max(longest, len(caption)+1)
	}
	return longest
}

// tokens counts the tokens to predict in all its captions.
func (e example) tokens() (count int) {
	for _, caption := range e.captions {
		count += len(caption) + 1
	}
	return count
}

// A plan cuts a split into batches of [size, captionsPerImage, time], where time
// is one of a few lengths, since each is compiled. Examples of like length go
// together, so that little of a batch is padding, and in a long epoch the tokens
// are also packed: see [packing.Packing].
type plan struct {
	split            Split
	allImages        captioner.Inputs
	special          tokenizer.Special
	size, captions   int
	captionsPerImage int         // in a batch's tensors
	bucketLengths    []int       // ascending
	capacities       map[int]int // for packed tokens, by length; nil where nothing is packed
	steps            int         // in an epoch
	tokens           int         // to predict in an epoch
}

// A batch is examples that fit in time.
type batch struct {
	examples []example
	time     int
	reward   float64 // the mean of its samples, in self-critical training
}

func (b batch) tokens() (count int) {
	for _, e := range b.examples {
		count += e.tokens()
	}
	return count
}

func newPlan(split Split, model *captioner.Model, size, captions int) plan {
	p := plan{split: split, allImages: split.all(), special: model.Tokenizer.Special()}
	for _, all := range split.Captions {
		p.captions = max(p.captions, min(captions, len(all)))
		for _, caption := range all {
			p.tokens += len(caption) + 1
		}
	}
	p.captionsPerImage = p.captions
	var times []int
	for _, e := range p.examples(nil) {
		times = append(times, e.time())
	}
	slices.Sort(times)
	p.size = min(size, len(times))
	p.steps = (len(times) + p.size - 1) / p.size
	p.bucketLengths = []int{times[len(times)-1]}
	granule := 8
	if model.Policy.OneShape { // so that a few more captions seldom make another
		p.bucketLengths[0], granule = min(roundUp(p.bucketLengths[0], 32), model.Sizes.Positions), 32
	}
	// Another shape pays for its compilation only over many long batches.
	if !model.Policy.OneShape && (p.steps < 100 || p.bucketLengths[0] <= 16) {
		return p
	}
	for _, percentile := range []int{90, 55} {
		if time := times[len(times)*percentile/100]; !model.Policy.OneShape && 10*time <= 9*p.bucketLengths[0] {
			p.bucketLengths = slices.Insert(p.bucketLengths, 0, time)
		}
	}
	p.capacities = map[int]int{}
	batches := p.epoch(0, 0)
	for number := 1; model.Policy.OneShape && number < 8; number++ { // since a second capacity would compile again
		batches = append(batches, p.epoch(0, number)...)
	}
	for _, b := range batches {
		time, tokens := p.fit(b.time), b.tokens()
		if p.captions > 1 { // other epochs group them in other ways
			tokens += tokens / 100
		}
		p.capacities[time] = max(p.capacities[time], roundUp(tokens, granule))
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
			examples = append(examples, example{image: image, captions: captions})
		}
	}
	return examples
}

// epoch returns the batches of one pass over every caption.
func (p plan) epoch(seed uint64, number int) (batches []batch) {
	random := rand.New(rand.NewPCG(seed, uint64(number)))
	examples := p.examples(random)
	shuffle(random, examples)
	slices.SortStableFunc(examples, func(a, b example) int { return p.fit(a.time()) - p.fit(b.time()) })
	for chunk := range slices.Chunk(examples, p.size) {
		batches = append(batches, batch{examples: chunk, time: p.fit(chunk[len(chunk)-1].time())})
	}
	if p.capacities != nil {
		batches = p.balance(batches)
	}
	shuffle(random, batches)
	return batches
}

// balance deals out again the examples of batches that are in order of length,
// so that those of one length have about as many tokens each.
func (p plan) balance(batches []batch) (balanced []batch) {
	for len(batches) > 0 {
		time := p.fit(batches[0].time)
		var examples []example
		var bins []batch
		for ; len(batches) > 0 && p.fit(batches[0].time) == time; batches = batches[1:] {
			examples, bins = append(examples, batches[0].examples...), append(bins, batch{time: time})
		}
		slices.SortStableFunc(examples, func(a, b example) int { return b.tokens() - a.tokens() })
		for round := range slices.Chunk(examples, len(bins)) { // the most tokens to the bin with the fewest
			slices.SortStableFunc(bins, func(a, b batch) int { return a.tokens() - b.tokens() })
			for i, e := range round {
				bins[i].examples = append(bins[i].examples, e)
			}
		}
		balanced = append(balanced, bins...)
	}
	return balanced
}

// fit returns the shortest of the plan's lengths that holds time.
func (p plan) fit(time int) int {
	index, _ := slices.BinarySearch(p.bucketLengths, time)
	return p.bucketLengths[index]
}

// capacity returns how many tokens a batch's tensors hold. That too is compiled, so
// it is the same for nearly all batches of one length.
func (p plan) capacity(b batch) int {
	time := p.fit(b.time)
	whole := p.size * p.captionsPerImage * time
	capacity := cmp.Or(p.capacities[time], whole)
	for capacity < b.tokens() {
		capacity += p.size * p.captionsPerImage
	}
	return min(capacity, whole)
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

func shuffle[T any](random *rand.Rand, items []T) {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}
