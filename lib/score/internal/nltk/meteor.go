// Package nltk computes the METEOR that NLTK does: the metric of Lavie and
// Agarwal (2007), with a greedy alignment and no paraphrases.
package nltk

import (
	"context"
	"io"
	"math"
	"slices"

	"github.com/caplab/caplab/lib/score/internal/lexicon"
)

const (
	alpha = 0.9 // recall against precision
	beta  = 3   // the shape of the penalty
	gamma = 0.5 // the largest penalty
)

// A Scorer aligns captions. It is not safe for concurrent use, but further
// ones share its language data and cost little.
type Scorer struct {
	tables []*lexicon.Table
	words  map[string]*word
}

// NLTK looks for synonyms after stemming, and so between stems.
type word struct {
	stem     string
	meanings []uint32 // the synsets that a search for the stem finds
	listedIn []uint32 // the synsets that spell the stem just so
}

// New loads WordNet, fetching and indexing it on first use.
func New(ctx context.Context, progress io.Writer) (*Scorer, error) {
	tables, err := index.Load(ctx, progress)
	if err != nil {
		return nil, err
	}
	return &Scorer{tables: tables, words: make(map[string]*word)}, nil
}

// METEOR scores a caption against the reference that suits it best. The
// arguments are lower-case tokens.
func (s *Scorer) METEOR(caption []string, references [][]string) float64 {
	ours, best := s.lookUp(caption), 0.0
	for _, reference := range references {
		best = max(best, score(align(ours, s.lookUp(reference)), len(reference)))
	}
	return best
}

func (s *Scorer) lookUp(tokens []string) []*word {
	words := make([]*word, len(tokens))
	for i, token := range tokens {
		if s.words[token] == nil {
			stem := porterStem(token)
			listedIn, _ := s.tables[members].Get(stem)
			s.words[token] = &word{stem, meanings(s.tables, stem), listedIn.AppendTo(nil)}
		}
		words[i] = s.words[token]
	}
	return words
}

var stages = []func(caption, reference *word) bool{
	func(c, r *word) bool { return c == r },
	func(c, r *word) bool { return c.stem == r.stem },
	func(c, r *word) bool { return lexicon.Overlap(c.meanings, r.listedIn) },
}

const unmatched = -1

// align returns each caption word's place in the reference. In each stage the
// words, from the last, take the last free word that they match.
func align(caption, reference []*word) []int {
	places := slices.Repeat([]int{unmatched}, len(caption))
	taken := make([]bool, len(reference))
	for _, matches := range stages {
		for i, c := range slices.Backward(caption) {
			for j := len(reference) - 1; j >= 0 && places[i] == unmatched; j-- {
				if !taken[j] && matches(c, reference[j]) {
					places[i], taken[j] = j, true
				}
			}
		}
	}
	return places
}

func score(places []int, referenceLength int) float64 {
	var matched, chunks float64
	for i, place := range places {
		if place == unmatched {
			continue
		}
		matched++
		if i == 0 || place == 0 || places[i-1] != place-1 {
			chunks++
		}
	}
	if matched == 0 {
		return 0
	}
	precision, recall := matched/float64(len(places)), matched/float64(referenceLength)
	mean := precision * recall / (alpha*precision + (1-alpha)*recall)
	return mean * (1 - gamma*math.Pow(chunks/matched, beta))
}
