package search

import (
	"math"
	"slices"

	"github.com/caplab/caplab/internal/model/tokenizer"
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

// rules are what all strategies obey.
type rules struct {
	special       tokenizer.Special
	maxTokens     int
	lengthPenalty float64
	banTrigrams   bool
}

// forbidden returns the words that may not follow these: the reserved ones,
// the end of an empty caption, and any that repeats a trigram.
func (r rules) forbidden(tokens []int32) []int32 {
	words := slices.Clip(r.special.Reserved)
	if len(tokens) == 0 {
		words = append(words, r.special.End)
	}
	for i := 2; r.banTrigrams && i < len(tokens); i++ {
		if slices.Equal(tokens[i-2:i], tokens[len(tokens)-2:]) {
			words = append(words, tokens[i])
		}
	}
	return words
}

// A frontier is one image's captions: those being written, each in the slot of
// its index, and those that are done.
type frontier struct {
	rules
	live []hypothesis
	done []Candidate
}

func (f *frontier) state() *frontier { return f }

// extend returns h with one more word, unless that word ends it or there is no room.
func (f *frontier) extend(h hypothesis, token int32, logProb float64) (_ hypothesis, goesOn bool) {
	switch {
	case token == f.special.End:
		f.finish(hypothesis{tokens: h.tokens, logProb: logProb}, true)
	case len(h.tokens) == f.maxTokens:
		f.finish(h, false)
	default:
		return hypothesis{tokens: append(slices.Clip(h.tokens), token), logProb: logProb}, true
	}
	return h, false
}

func (f *frontier) finish(h hypothesis, ended bool) {
	f.done = append(f.done, Candidate{h.tokens, ended, h.logProb, h.logProb / math.Pow(float64(len(h.tokens)+1), f.lengthPenalty)})
}
