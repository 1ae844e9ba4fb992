package search

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/model/house"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/lib/experiment"
)

// rules are what all strategies obey.
type rules struct {
	tokenizer     tokenizer.Tokenizer
	special       tokenizer.Special
	maxTokens     int
	lengthPenalty float64
	banTrigrams   bool
	house         house.Rules
	prefix        []int32
}

func newRules(t tokenizer.Tokenizer, settings experiment.Search) rules {
	r := rules{
		tokenizer: t, special: t.Special(), maxTokens: settings.MaxWords, lengthPenalty: settings.LengthPenalty,
		banTrigrams: settings.BanTrigrams, house: settings.Rules(),
	}
	if prefix := r.house.Prefix(); prefix != "" {
		r.prefix = t.Encode(prefix)
	}
	return r
}

func (r rules) check() error {
	if len(r.prefix) > 0 && len(r.prefix) >= r.maxTokens {
		return fmt.Errorf("search.prefix has %d tokens, which leaves no room in a caption of %d; shorten it, or raise search.max_words", len(r.prefix), r.maxTokens)
	}
	return nil
}

// forbidden returns the tokens that may not follow these: the reserved ones,
// the end of a caption that says nothing yet, and any that repeats a trigram.
func (r rules) forbidden(tokens []int32) []int32 {
	words := slices.Clip(r.special.Reserved)
	if len(tokens) == len(r.prefix) {
		words = append(words, r.special.End)
	}
	for i := 2; r.banTrigrams && i < len(tokens); i++ {
		if slices.Equal(tokens[i-2:i], tokens[len(tokens)-2:]) {
			words = append(words, tokens[i])
		}
	}
	return words
}

// allows reports whether the house rules let a token follow these. A word can be spelled by many
// tokens, so they judge text. That is too slow for every token, and is done for those that are chosen.
func (r rules) allows(tokens []int32, next int32) bool {
	return r.house.Allows(r.judged(append(slices.Clip(tokens), next)))
}

// judged is the text that the house rules see, which is empty if there are none.
func (r rules) judged(tokens []int32) string {
	if r.house.None() {
		return ""
	}
	return r.spell(slices.DeleteFunc(slices.Clone(tokens), func(token int32) bool { return token == r.special.End }))
}

// spell returns the text of tokens, with the prefix as it was written: a vocabulary of words has no capitals, and may lack one of its words.
func (r rules) spell(tokens []int32) string {
	text, head := r.tokenizer.Decode(tokens), r.tokenizer.Decode(r.prefix)
	if head == "" && r.house.Prefix() != "" { // it has no words
		return r.house.Prefix() + " " + text
	}
	return r.house.Prefix() + strings.TrimPrefix(text, head)
}

// caption returns a candidate's text, or what is worth keeping of it if it was cut.
func (r rules) caption(c Candidate) string {
	text := r.spell(c.Tokens)
	if c.Ended || r.house.TooLong(text) {
		return r.house.Fit(text)
	}
	if kept := r.tokenizer.Trim(c.Tokens); len(kept) > len(r.prefix) {
		return r.spell(kept)
	}
	return text
}
