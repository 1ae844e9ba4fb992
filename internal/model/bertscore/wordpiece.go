package bertscore

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/caplab/caplab/internal/base/fileio"
)

const (
	maxTokens     = 512 // the positions that the network has
	maxWordLength = 100 // a longer word is unknown
)

// wordPiece is BERT's uncased tokenizer: the ids of whole words, and of the
// pieces, marked ##, that continue one.
type wordPiece map[string]int32

func readWordPiece(path string) (wordPiece, error) {
	content, err := fileio.ReadText(path)
	if err != nil {
		return nil, err
	}
	pieces := wordPiece{}
	for id, piece := range strings.Split(strings.TrimSuffix(content, "\n"), "\n") {
		pieces[piece] = int32(id)
	}
	for _, special := range []string{"[CLS]", "[SEP]", "[UNK]"} {
		if _, ok := pieces[special]; !ok {
			return nil, fmt.Errorf("%s is not a BERT vocabulary: it lacks %s", path, special)
		}
	}
	return pieces, nil
}

// encode returns a sentence's ids between [CLS] and [SEP].
func (w wordPiece) encode(sentence string) []int32 {
	ids := []int32{w["[CLS]"]}
	for _, word := range splitWords(sentence) {
		ids = append(ids, w.pieces([]rune(word))...)
	}
	return append(ids[:min(len(ids), maxTokens-1)], w["[SEP]"])
}

// pieces takes the longest known piece again and again.
func (w wordPiece) pieces(word []rune) (ids []int32) {
	if len(word) > maxWordLength {
		return []int32{w["[UNK]"]}
	}
	for marker := ""; len(word) > 0; marker = "##" {
		for end := len(word); ; end-- {
			if end == 0 {
				return []int32{w["[UNK]"]}
			}
			if id, ok := w[marker+string(word[:end])]; ok {
				ids, word = append(ids, id), word[end:]
				break
			}
		}
	}
	return ids
}

// splitWords drops case, accents and control characters, and makes a word of
// each punctuation mark and each Chinese character.
func splitWords(sentence string) []string {
	var spaced strings.Builder
	for _, r := range norm.NFD.String(sentence) {
		switch {
		case r == '\t' || r == '\n' || r == '\r' || unicode.Is(unicode.Z, r):
			spaced.WriteByte(' ')
		case r == unicode.ReplacementChar || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Mn):
		case unicode.IsPunct(r) || r < unicode.MaxASCII && unicode.IsSymbol(r) || unicode.Is(unicode.Unified_Ideograph, r):
			spaced.WriteString(" " + string(r) + " ")
		default:
			spaced.WriteRune(unicode.ToLower(r))
		}
	}
	return strings.Fields(spaced.String())
}
