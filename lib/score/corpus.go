package score

import (
	"fmt"
	"slices"
)

// maxOrder is the longest n-gram that BLEU and CIDEr count.
const maxOrder = 4

// A corpus is the items, tokenized once for all the metrics.
type corpus struct {
	items  []Item
	images []image // in the order of items
	// grams numbers each n-gram by its shorter prefix's number and its last
	// word's, so that the metrics compare integers.
	grams map[[2]int32]int32
	words map[string]int32
	next  int32
}

type image struct {
	id         string
	caption    sentence
	references []sentence
}

type sentence struct {
	words []string
	// grams[n] numbers the sentence's (n+1)-grams, sorted, with repeats.
	grams [maxOrder][]int32
	// sequence numbers the words in their order.
	sequence []int32
}

func newCorpus(items []Item, protocol Protocol) (*corpus, error) {
	c := &corpus{items: items, images: make([]image, len(items)), grams: map[[2]int32]int32{}, words: map[string]int32{}}
	t := wordSplitterFor(items, protocol)
	for i, item := range items {
		sentences := make([]sentence, 1+len(item.References))
		for j, text := range slices.Concat([]string{item.Caption}, item.References) {
			words := t.tokenize(text)
			if len(words) > t.mostTokens() {
				return nil, fmt.Errorf("image %q has a caption of %d words; the limit is %d", item.ID, len(words), t.mostTokens())
			}
			sentences[j] = c.newSentence(words)
		}
		c.images[i] = image{id: item.ID, caption: sentences[0], references: sentences[1:]}
	}
	return c, nil
}

func (c *corpus) newSentence(words []string) sentence {
	s := sentence{words: words}
	space := make([]int32, (1+maxOrder)*len(words))
	take := func(n int) []int32 {
		part := space[:n:n]
		space = space[n:]
		return part
	}
	s.sequence = take(len(words))
	for i, word := range words {
		s.sequence[i] = number(c.words, word, &c.next)
	}
	s.grams[0] = take(len(words))
	copy(s.grams[0], s.sequence)
	for n := 1; n < min(maxOrder, len(words)); n++ {
		s.grams[n] = take(len(words) - n)
		for i := range s.grams[n] {
			s.grams[n][i] = number(c.grams, [2]int32{s.grams[n-1][i], s.sequence[i+n]}, &c.next)
		}
	}
	for _, grams := range s.grams {
		slices.Sort(grams)
	}
	return s
}

// number returns key's number in table, giving it the next if it has none.
func number[K comparable](table map[K]int32, key K, next *int32) int32 {
	n, ok := table[key]
	if !ok {
		n = *next
		table[key] = n
		*next++
	}
	return n
}

// counted yields each distinct value of a sorted list with its count.
func counted(sorted []int32) func(yield func(int32, int) bool) {
	return func(yield func(int32, int) bool) {
		for start, end := 0, 0; start < len(sorted); start = end {
			for end < len(sorted) && sorted[end] == sorted[start] {
				end++
			}
			if !yield(sorted[start], end-start) {
				return
			}
		}
	}
}

// occurrences counts gram in a sorted list.
func occurrences(sorted []int32, gram int32) int {
	start, _ := slices.BinarySearch(sorted, gram)
	end := start
	for end < len(sorted) && sorted[end] == gram {
		end++
	}
	return end - start
}
