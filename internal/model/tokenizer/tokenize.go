package tokenizer

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const possessive = "'s"

// Scripts that put no spaces between words are read a character at a time.
var unspaced = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Katakana}

var (
	// Joiners and the decimal point count only inside a word or a number.
	word       = regexp.MustCompile(`'?(?:\pN+(?:[.,:]\pN+)+|[\pL\pM\pN])+(?:[-'\x{200c}\x{200d}][\pL\pM\pN]+)*`)
	typography = strings.NewReplacer("’", "'", "‘", "'", "‐", "-", "‑", "-", "\u00ad", "")
)

// Tokenize returns a caption's words in lower case, without punctuation. Words
// keep their accents and inner hyphens, and a possessive 's is a word of its own.
func Tokenize(caption string) []string {
	spaced := SpaceCharacters(norm.NFC.String(strings.ToLower(typography.Replace(caption))))
	var words []string
	for _, match := range word.FindAllString(spaced, -1) {
		possessives := 0
		for ; strings.HasSuffix(match, possessive); possessives++ {
			match = strings.TrimSuffix(match, possessive)
		}
		if match != "" {
			words = append(words, strings.TrimPrefix(match, "'"))
		}
		for range possessives {
			words = append(words, possessive)
		}
	}
	return words
}

// HasUnspaced reports whether a caption has any Chinese or Japanese characters.
func HasUnspaced(caption string) bool { return strings.ContainsFunc(caption, inUnspacedScript) }

// SpaceCharacters puts spaces around each Chinese or Japanese character.
func SpaceCharacters(caption string) string {
	if !HasUnspaced(caption) {
		return caption
	}
	var spaced strings.Builder
	for _, r := range caption {
		if inUnspacedScript(r) {
			spaced.WriteString(" " + string(r) + " ")
		} else {
			spaced.WriteRune(r)
		}
	}
	return spaced.String()
}

func inUnspacedScript(r rune) bool { return r > unicode.MaxLatin1 && unicode.In(r, unspaced...) }

// Join writes words as a caption that [Tokenize] takes back to the same words.
func Join(words []string) string {
	var caption strings.Builder
	for i, word := range words {
		if i > 0 && word != possessive && (!isUnspaced(words[i-1]) || !isUnspaced(word)) {
			caption.WriteByte(' ')
		}
		caption.WriteString(word)
	}
	return caption.String()
}

func isUnspaced(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return inUnspacedScript(first)
}

// HasWords reports whether [Tokenize] would find any, at a fraction of its cost.
func HasWords(caption string) bool {
	return strings.ContainsFunc(caption, func(r rune) bool { return unicode.In(r, unicode.L, unicode.M, unicode.N) })
}
