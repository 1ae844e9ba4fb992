package tokenizer

import (
	"regexp"
	"slices"
	"strings"
)

var (
	sentenceBreak = regexp.MustCompile(`[.!?।؟]["'”’)]* |[。！？]["”」』）]*`)
	// notAnEnd is a title, an initial, an abbreviation or the number of a list's item.
	notAnEnd = regexp.MustCompile(`(?:^\pN+|(?:^|[ (.])(?:\p{Lu}|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|No|vs|approx|e\.g|i\.e))\. $`)
	// At the end of what is kept, a full stop after a digit may be a decimal point, or number an item of a list.
	afterDigit   = regexp.MustCompile(`\pN\. $`)
	wholeClauses = regexp.MustCompile(`^(.+)[,;:](?: |$)`)
	wholeWords   = regexp.MustCompile(`^(.+) `)
	dangling     = regexp.MustCompile(`(?i)(?:[,;:]? (?:an?|the|and|or|but|of|with|in|on|at|to|for|from|into|onto|near|beside|under|while|as|` +
		`that|which|is|are|has|have|its|their|his|including|includes?|such as|like|featuring|containing|namely))+$`)
)

// SentenceStarts returns the byte at which each of a text's sentences starts.
func SentenceStarts(text string) []int {
	starts := []int{0}
	for _, match := range sentenceBreak.FindAllStringIndex(text, -1) {
		if end := match[1]; end < len(text) && !notAnEnd.MatchString(text[starts[len(starts)-1]:end]) {
			starts = append(starts, end)
		}
	}
	return starts
}

// Shorten ends a text that was cut off at its last whole sentence. One that has none, as when a
// model lists things, ends at its last whole clause or word, less any words that promise more. It
// gets no full stop, since the model wrote none. The result has at least so many bytes, or is empty.
func Shorten(text string, least int) string {
	followed := text + " …"
	for _, end := range slices.Backward(SentenceStarts(followed)[1:]) {
		if kept := strings.TrimSpace(followed[:end]); len(kept) >= least && !afterDigit.MatchString(followed[:end]) {
			return kept
		}
	}
	for _, whole := range []*regexp.Regexp{wholeClauses, wholeWords} {
		if match := whole.FindStringSubmatch(text); match != nil {
			if kept := dangling.ReplaceAllString(strings.TrimSpace(match[1]), ""); len(kept) >= least {
				return kept
			}
		}
	}
	return ""
}
