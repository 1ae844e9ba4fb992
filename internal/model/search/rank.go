package search

import (
	"cmp"
	"slices"

	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/lib/score"
)

// A Candidate is one of the captions that a search found for an image.
type Candidate struct {
	Tokens []int32
	// Ended is false if the caption was cut at the limit of words.
	Ended   bool
	LogProb float64
	// Confidence is the mean log-probability of the tokens that the model chose.
	Confidence float64
	// Score ranks it. That is LogProb under the length penalty or, with
	// consensus, its CIDEr-D with all of the candidates as references.
	Score float64
}

// rank puts the best candidate first, and any that was cut after all that ended.
func rank(candidates []Candidate) {
	cut := func(c Candidate) int {
		if c.Ended {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(candidates, func(a, b Candidate) int {
		return cmp.Or(cut(a)-cut(b), cmp.Compare(b.Score, a.Score))
	})
}

// agree scores each candidate by how well it would do if the others were the
// references, which makes the best the one of minimum Bayes risk.
func agree(candidates []Candidate, t tokenizer.Tokenizer, frequencies *score.Frequencies) {
	captions := make([][]int32, len(candidates))
	for i, c := range candidates {
		captions[i] = t.Words(c.Tokens)
	}
	for i, cider := range frequencies.CIDEr(captions, captions) {
		candidates[i].Score = cider
	}
}
