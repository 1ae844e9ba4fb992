package score

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/lib/score/internal/ptb"
)

// A wordSplitter is how one set of items is split into words.
type wordSplitter struct {
	protocol Protocol
	// byCharacter is decided by the references alone, so that all captions of the same images are read alike.
	byCharacter bool
}

func wordSplitterFor(items []Item, protocol Protocol) wordSplitter {
	unspaced := func(item Item) bool { return slices.ContainsFunc(item.References, tokenizer.HasUnspaced) }
	return wordSplitter{protocol, protocol != Spaces && slices.ContainsFunc(items, unspaced)}
}

// readingSteps names the steps that items need before the protocol's tokenizer, as the
// signature does: "+nfc" if some accents must be composed, and "+chars" if Chinese
// or Japanese is read by character. It is empty where neither changes anything.
func readingSteps(items []Item, protocol Protocol) (steps string) {
	decomposed := func(caption string) bool { return !norm.NFC.IsNormalString(caption) }
	if slices.ContainsFunc(items, func(item Item) bool {
		return decomposed(item.Caption) || slices.ContainsFunc(item.References, decomposed)
	}) {
		steps += "+nfc"
	}
	if wordSplitterFor(items, protocol).byCharacter {
		steps += "+chars"
	}
	return steps
}

func (t wordSplitter) tokenize(caption string) (tokens []string) {
	caption = norm.NFC.String(caption)
	if !t.byCharacter || !tokenizer.HasUnspaced(caption) {
		return t.protocol.tokenize(caption)
	}
	for part := range strings.FieldsSeq(tokenizer.SpaceCharacters(strings.Map(spaceForWidePunctuation, caption))) {
		if tokenizer.HasUnspaced(part) { // the Treebank's rules would drop a rare character
			tokens = append(tokens, part)
		} else {
			tokens = append(tokens, t.protocol.tokenize(part)...)
		}
	}
	return tokens
}

func (p Protocol) tokenize(caption string) []string {
	switch p {
	case Spaces:
		return strings.Fields(caption)
	case NLTK:
		// Punctuation is deleted, not spaced: "t-shirt" is "tshirt".
		return strings.Fields(strings.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsSpace(r) || r == '_' {
				return unicode.ToLower(r)
			}
			return -1
		}, caption))
	}
	return ptb.Tokenize(caption)
}

// spaceForWidePunctuation drops marks such as 。 and ，, which the Treebank's rules take for words.
func spaceForWidePunctuation(r rune) rune {
	if r >= '\u3000' && unicode.IsPunct(r) {
		return ' '
	}
	return r
}

// mostTokens bounds a caption, since aligning two costs the product of their lengths.
func (t wordSplitter) mostTokens() int {
	if t.byCharacter {
		return maxCaptionBytes / len("字")
	}
	return maxCaptionWords
}
