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

// A prediction is the model's view of the next word in each of an image's
// slots, [slots, vocabulary]. A strategy may overwrite it.
type prediction struct {
	vocabulary int
	logProbs   []float32
	tempered   []float32 // probabilities at the temperature; only for sampling
}

func (p prediction) of(values []float32, slot int) []float32 {
	return values[slot*p.vocabulary:][:p.vocabulary]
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

// forbid overwrites the values of the words that may not follow these: the
// reserved ones, the end of an empty caption, and any that repeats a trigram.
func (r rules) forbid(values []float32, tokens []int32, never float32) {
	for _, token := range r.special.Reserved {
		values[token] = never
	}
	if len(tokens) == 0 {
		values[r.special.End] = never
	}
	for i := 2; r.banTrigrams && i < len(tokens); i++ {
		if slices.Equal(tokens[i-2:i], tokens[len(tokens)-2:]) {
			values[tokens[i]] = never
		}
	}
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
