package twins

import (
	"math/bits"
	"slices"
)

// Hashes within [farthest] bits of each other have a quarter that differs in three bits or fewer.
const quarters = 4

// flips has every way to change so few of a quarter's bits.
var flips = func() (masks []uint16) {
	for mask := range 1 << 16 {
		if bits.OnesCount(uint(mask)) <= farthest/quarters {
			masks = append(masks, uint16(mask))
		}
	}
	return masks
}()

// These bound the work for one picture where thousands are alike, as the frames of a film are.
const (
	mostInBucket  = 256
	mostConfirmed = 64
)

// An Index finds a picture's twins without comparing it to every other, by
// multi-index hashing (Norouzi et al., 2012). The zero value is ready to use.
type Index struct {
	looks   []look
	hashes  []uint64 // of looks, side by side for the processor's cache
	numbers []int
	buckets *[quarters][1 << 16][]int32 // positions in looks, by each quarter of their hashes
}

// Add indexes a picture under a number. A look that is empty has no twins.
func (x *Index) Add(number int, text string) {
	l, ok := parse(text)
	if !ok {
		return
	}
	if x.buckets == nil {
		x.buckets = new([quarters][1 << 16][]int32)
	}
	for q := range quarters {
		bucket := &x.buckets[q][uint16(l.hash>>(16*q))]
		*bucket = append((*bucket)[max(0, len(*bucket)+1-mostInBucket):], int32(len(x.looks)))
	}
	x.looks, x.hashes, x.numbers = append(x.looks, l), append(x.hashes, l.hash), append(x.numbers, number)
}

// Twins returns the numbers of a picture's twins, the nearest first.
func (x *Index) Twins(text string) (numbers []int) {
	l, ok := parse(text)
	if !ok || x.buckets == nil {
		return nil
	}
	var near []int64 // a distance in the high half, and a position in the low
	for q := range quarters {
		for _, mask := range flips {
			for _, at := range x.buckets[q][uint16(l.hash>>(16*q))^mask] {
				if distance := bits.OnesCount64(l.hash ^ x.hashes[at]); distance <= farthest {
					near = append(near, int64(distance)<<32|int64(at))
				}
			}
		}
	}
	slices.Sort(near)
	near = slices.Compact(near)
	for _, candidate := range near[:min(len(near), mostConfirmed)] {
		if at := int32(candidate); l.isTwin(&x.looks[at]) {
			numbers = append(numbers, x.numbers[at])
		}
	}
	return numbers
}

// A Picture is known by the digest of its Content and by its Look. Either may be empty.
type Picture struct{ Content, Look string }

// Groups returns, for each picture, the position of the first in its group. A group
// is the pictures that a chain of copies and twins joins, as it does a burst's ends.
func Groups(pictures []Picture) []int {
	first := make([]int, len(pictures))
	root := func(i int) int {
		for first[i] != i {
			first[i] = first[first[i]]
			i = first[i]
		}
		return i
	}
	var index Index
	byContent := map[string]int{}
	for i, picture := range pictures {
		if original, copied := byContent[picture.Content]; copied && picture.Content != "" {
			first[i] = original
			continue
		}
		first[i], byContent[picture.Content] = i, i
		for _, twin := range index.Twins(picture.Look) {
			a, b := root(i), root(twin)
			first[max(a, b)] = min(a, b)
		}
		index.Add(i, picture.Look)
	}
	for i := range first {
		first[i] = root(i)
	}
	return first
}
