package tokenizer

import (
	"hash/crc32"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Answers is the [Tokenizer] of a chat model, whose captions are its answers to a prompt.
type Answers struct {
	bpe     *BPE
	size    int
	special Special
}

// NewAnswers returns the tokenizer of a model with size logits. start is the last token of its prompt.
func NewAnswers(bpe *BPE, size int, start, end int32) Answers {
	a := Answers{bpe, size, Special{Start: start, End: end}}
	for id := range int32(size) {
		if !bpe.Has(id) && id != end {
			a.special.Reserved = append(a.special.Reserved, id)
		}
	}
	return a
}

// detached finds the space that data sets such as Flickr8k put before punctuation.
var detached = regexp.MustCompile(` ([.,]|'s)( |$)`)

// Encode keeps a caption's case and punctuation. An answer starts with a space.
func (a Answers) Encode(caption string) []int32 {
	caption = strings.Join(strings.Fields(norm.NFC.String(caption)), " ")
	return a.bpe.Encode(" " + detached.ReplaceAllString(caption, "$1$2"))
}

// Decode returns the answer as one line.
func (a Answers) Decode(tokens []int32) string {
	return strings.Join(strings.Fields(a.bpe.Decode(tokens)), " ")
}

// Words numbers each word by a hash of it.
func (a Answers) Words(tokens []int32) (words []int32) {
	for _, word := range Tokenize(a.Decode(tokens)) {
		words = append(words, int32(crc32.ChecksumIEEE([]byte(word))>>2)+1)
	}
	return words
}

// Len implements [Tokenizer].
func (a Answers) Len() int { return a.size }

// Special implements [Tokenizer].
func (a Answers) Special() Special { return a.special }

// Trim ends an answer as [Shorten] does.
func (a Answers) Trim(tokens []int32) []int32 {
	if kept := Shorten(a.Decode(tokens), 0); kept != "" {
		return a.Encode(kept)
	}
	return tokens
}
