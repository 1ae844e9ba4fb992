package search

import (
	"math"
	"slices"

	"github.com/caplab/caplab/lib/text"
)

// A hypothesis is a caption so far.
type hypothesis struct {
	words   []int32
	logProb float64
	parent  int // the slot whose state it continues
}

// A beam is the search for one image. A caption that ends keeps its slot, so
// the beam narrows until it is empty. With one slot that is greedy search, and
// with enough of them it is exhaustive.
type beam struct {
	open          int // slots not yet taken by a finished caption
	lengthPenalty float64
	live          []hypothesis

	best      []int32 // of the finished captions; nil until there is one
	bestScore float64
}

func newBeam(width int, lengthPenalty float64) *beam {
	return &beam{open: width, lengthPenalty: lengthPenalty, live: []hypothesis{{}}}
}

type candidate struct {
	parent  int
	word    int32
	logProb float64
}

// advance extends the live captions, given the log-probabilities of each slot's
// next word, [slots, vocabulary]. At the last step a caption can only end.
func (b *beam) advance(logProbs []float32, vocabulary int, last bool) {
	previous := b.live
	if len(previous) == 0 {
		return
	}
	chosen := b.top(logProbs, vocabulary)
	b.live = nil
	for _, c := range chosen {
		words := previous[c.parent].words
		if c.word != text.End {
			b.live = append(b.live, hypothesis{append(slices.Clip(words), c.word), c.logProb, c.parent})
			continue
		}
		b.open--
		if score := c.logProb / math.Pow(float64(len(words)+1), b.lengthPenalty); b.best == nil || score > b.bestScore {
			b.best, b.bestScore = words, score
		}
	}
	if last || len(chosen) == 0 {
		if b.best == nil {
			b.best = previous[0].words // none ended, so the best unfinished caption stands
		}
		b.live = nil
	}
}

// top returns the likeliest continuations, the best first, one for each open slot.
func (b *beam) top(logProbs []float32, vocabulary int) []candidate {
	top := make([]candidate, 0, b.open+1)
	floor := math.Inf(-1) // which also keeps out NaN
	for parent, h := range b.live {
		for word, logProb := range logProbs[parent*vocabulary:][:vocabulary] {
			total := h.logProb + float64(logProb)
			if total > floor && allowed(int32(word), len(h.words)) {
				rank := len(top)
				for rank > 0 && top[rank-1].logProb < total {
					rank--
				}
				if top = slices.Insert(top, rank, candidate{parent, int32(word), total}); len(top) >= b.open {
					top, floor = top[:b.open], top[b.open-1].logProb
				}
			}
		}
	}
	return top
}

// allowed rules out the reserved words, and a caption with no words.
func allowed(word int32, length int) bool {
	return word > text.Unknown || word == text.End && length > 0
}
