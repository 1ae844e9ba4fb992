package train

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/caplab/caplab/lib/encoder"
)

// A Split is images with their captions.
type Split struct {
	Rows *encoder.Rows
	// Flipped, if set, has the same images with left and right swapped. Each
	// step shows an image one way or the other, at random.
	Flipped *encoder.Rows
	// Captions holds each image's captions as word ids, with no start or end token.
	Captions [][][]int32
}

// An example is an image with some of its captions.
type example struct {
	image    int
	captions [][]int32
	weights  []float32 // of each caption; nil where all weigh one
	cut      []bool    // of each sample: it ran out of room, and did not choose to end
}

// time is the number of words to predict in its longest caption, with the end token.
func (e example) time() (longest int) {
	for _, caption := range e.captions {
		longest = max(longest, len(caption)+1)
	}
	return longest
}

// words counts the words to predict in all its captions.
func (e example) words() (count int) {
	for _, caption := range e.captions {
		count += len(caption) + 1
	}
	return count
}

// A plan cuts a split into batches of [size, slots, time], where time is one
// of a few lengths, since each is compiled. Examples of like length go together,
// so that little of a batch is padding, and in a long epoch the words are also
// packed: see [decoder.Packing].
type plan struct {
	split          Split
	size, captions int
	slots          int         // for captions in a batch's tensors
	times          []int       // ascending
	rooms          map[int]int // for packed words, by time; nil where nothing is packed
	steps          int         // in an epoch
	words          int         // to predict in an epoch
}

// A batch is examples that fit in time.
type batch struct {
	examples []example
	time     int
}

func (b batch) words() (count int) {
	for _, e := range b.examples {
		count += e.words()
	}
	return count
}

func newPlan(split Split, size, captions int) plan {
	p := plan{split: split}
	for _, all := range split.Captions {
		p.captions = max(p.captions, min(captions, len(all)))
		for _, caption := range all {
			p.words += len(caption) + 1
		}
	}
	p.slots = p.captions
	var times []int
	for _, e := range p.examples(nil) {
		times = append(times, e.time())
	}
	slices.Sort(times)
	p.size = min(size, len(times))
	p.steps = (len(times) + p.size - 1) / p.size
	p.times = []int{times[len(times)-1]}
	// Another shape pays for its compilation only over many long batches.
	if p.steps < 100 || p.times[0] <= 16 {
		return p
	}
	for _, percentile := range []int{90, 55} {
		if time := times[len(times)*percentile/100]; 10*time <= 9*p.times[0] {
			p.times = slices.Insert(p.times, 0, time)
		}
	}
	p.rooms = map[int]int{}
	for _, b := range p.epoch(0, 0) {
		time, words := p.fit(b.time), b.words()
		if p.captions > 1 { // other epochs group them in other ways
			words += words / 100
		}
		p.rooms[time] = max(p.rooms[time], (words+7)/8*8)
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
		batches = append(batches, batch{chunk, p.fit(chunk[len(chunk)-1].time())})
	}
	if p.rooms != nil {
		batches = p.balance(batches)
	}
	shuffle(random, batches)
	return batches
}

// balance deals out again the examples of batches that are in order of length,
// so that those of one length have about as many words each.
func (p plan) balance(batches []batch) (balanced []batch) {
	for len(batches) > 0 {
		time := p.fit(batches[0].time)
		var examples []example
		var hands []batch
		for ; len(batches) > 0 && p.fit(batches[0].time) == time; batches = batches[1:] {
			examples, hands = append(examples, batches[0].examples...), append(hands, batch{time: time})
		}
		slices.SortStableFunc(examples, func(a, b example) int { return b.words() - a.words() })
		for round := range slices.Chunk(examples, len(hands)) { // the most words to the hand with the fewest
			slices.SortStableFunc(hands, func(a, b batch) int { return a.words() - b.words() })
			for i, e := range round {
				hands[i].examples = append(hands[i].examples, e)
			}
		}
		balanced = append(balanced, hands...)
	}
	return balanced
}

// fit returns the shortest of the plan's lengths that holds time.
func (p plan) fit(time int) int {
	index, _ := slices.BinarySearch(p.times, time)
	return p.times[index]
}

// room returns how many words a batch's tensors hold. That too is compiled, so
// it is the same for nearly all batches of one length.
func (p plan) room(b batch) int {
	time := p.fit(b.time)
	whole := p.size * p.slots * time
	room := cmp.Or(p.rooms[time], whole)
	for room < b.words() {
		room += p.size * p.slots
	}
	return min(room, whole)
}

func shuffle[T any](random *rand.Rand, items []T) {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}
