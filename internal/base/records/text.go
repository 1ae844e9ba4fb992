package records

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// CaptionsIn returns the captions of a text file about one image: one for each
// line, unless the text is in paragraphs, which are then one caption together.
// Paragraphs have blank lines between them, and end as sentences do or have headings.
func CaptionsIn(text string) (captions []string, paragraphs bool) {
	blank := false
	for l := range strings.Lines(strings.TrimSpace(text)) {
		if l = strings.TrimSpace(l); l == "" {
			blank = true
		} else {
			captions = append(captions, l)
		}
	}
	if !blank {
		return captions, false
	}
	last := strings.TrimRight(captions[len(captions)-1], `"”')*`)
	hasHeading := slices.ContainsFunc(captions, func(l string) bool { return strings.ContainsAny(l[:1], "#*-") || strings.HasSuffix(l, ":") })
	if hasHeading || last != strings.TrimRight(last, ".!?。！？") {
		return []string{strings.Join(captions, " ")}, true
	}
	return captions, false
}

func isNumber(value string) bool {
	value = strings.TrimSpace(value)
	if value == "" || !strings.ContainsAny(value[:1], "0123456789-+.") {
		return false
	}
	_, err := strconv.ParseFloat(value, 64)
	return err == nil
}

func isURL(value string) bool {
	scheme, _, found := strings.Cut(value, "://")
	return found && !strings.ContainsAny(scheme, "/ ")
}

// unspaced counts the letters of scripts that are written without spaces.
func unspaced(value string) (count int) {
	for _, r := range value {
		if r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar) {
			count++
		}
	}
	return count
}

// longestWord is the most letters of an unspaced script that are taken for one word.
const longestWord = 4

// isProse reports whether a value has several words.
func isProse(value string) bool {
	words := 0
	for word := range strings.FieldsSeq(value) {
		if strings.ContainsFunc(word, unicode.IsLetter) {
			words++
		}
	}
	return words > 1 || unspaced(value) > longestWord
}

func isWord(value string) bool {
	return !strings.ContainsFunc(strings.TrimSpace(value), unicode.IsSpace) && unspaced(value) <= longestWord
}
