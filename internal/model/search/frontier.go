package search

import (
	"math"
	"slices"
)

// A strategy chooses the words of one image's captions.
type strategy interface {
	// advance adds a word to each live caption, of which there is at least one.
	advance(next prediction)
	state() *frontier
}

// A prediction is the model's view of the next word in each of a batch's
// slots, [slots, width]. A strategy may overwrite its image's.
type prediction struct {
	width    int // the vocabulary's, or a shortlist's
	first    int // the image's first slot
	logProbs []float32
	tempered []float32 // probabilities at the temperature; only for sampling
	tokens   []int32   // those of a shortlist; otherwise nil
}

func (p prediction) of(values []float32, slot int) []float32 {
	return values[(p.first+slot)*p.width:][:p.width]
}

// token returns the one at an index of a slot's values.
func (p prediction) token(slot, index int) int32 {
	if p.tokens == nil {
		return int32(index)
	}
	return p.tokens[(p.first+slot)*p.width+index]
}

// A hypothesis is a caption so far.
type hypothesis struct {
	tokens  []int32
	logProb float64
	parent  int // the slot whose state it continues
}

// A frontier is one image's captions: those being written, each in the slot of
// its index, and those that are done.
type frontier struct {
	rules
	live []hypothesis
	done []Candidate
}

func (f *frontier) state() *frontier { return f }

// extend returns h with one more token, unless that ends it or there is no room.
func (f *frontier) extend(h hypothesis, token int32, logProb float64) (_ hypothesis, goesOn bool) {
	longer := hypothesis{tokens: append(slices.Clip(h.tokens), token), logProb: logProb}
	switch text := f.judged(longer.tokens); {
	case token == f.special.End || f.house.TooManySentences(text):
		f.finish(hypothesis{tokens: h.tokens, logProb: logProb}, true)
	case f.house.TooLong(text):
		f.finish(longer, false)
	case len(h.tokens) == f.maxTokens:
		f.finish(h, false)
	default:
		return longer, true
	}
	return h, false
}

// dictate adds the prefix's next token to each live caption, if any is left. The model
// does not choose it, so it is no part of their probability.
func (f *frontier) dictate() bool {
	at := len(f.live[0].tokens)
	if at >= len(f.prefix) {
		return false
	}
	for slot := range f.live {
		f.live[slot] = hypothesis{tokens: f.prefix[:at+1], parent: slot}
	}
	return true
}

func (f *frontier) finish(h hypothesis, ended bool) {
	chosen := len(h.tokens) - len(f.prefix)
	c := Candidate{Tokens: h.tokens, Ended: ended, LogProb: h.logProb, Score: h.logProb / math.Pow(float64(chosen+1), f.lengthPenalty)}
	if ended {
		chosen++
	}
	c.Confidence = h.logProb / float64(max(chosen, 1))
	f.done = append(f.done, c)
}
