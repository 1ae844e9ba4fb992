package tokenizer

import (
	"regexp"
	"strings"
)

var (
	// A full stop after a digit may be a decimal point, or number an item of a list.
	wholeSentences = regexp.MustCompile(`^(.*(?:\PN[.!?]["'”’)]*(?: |$)|[。！？]))`)
	wholeClauses   = regexp.MustCompile(`^(.+)[,;:](?: |$)`)
	wholeWords     = regexp.MustCompile(`^(.+) `)
	dangling       = regexp.MustCompile(`(?i)(?:[,;:]? (?:an?|the|and|or|but|of|with|in|on|at|to|for|from|into|onto|near|beside|under|while|as|` +
		`that|which|is|are|has|have|its|their|his|including|includes?|such as|like|featuring|containing|namely))+$`)
)

// Shorten ends a text that was cut off at its last whole sentence. One that has none, as when a
// model lists things, ends at its last whole clause or word, less any words that promise more. It
// gets no full stop, since the model wrote none. The result has at least so many bytes, or is empty.
func Shorten(text string, least int) string {
	for _, whole := range []*regexp.Regexp{wholeSentences, wholeClauses, wholeWords} {
		if match := whole.FindStringSubmatch(text); match != nil {
			if kept := dangling.ReplaceAllString(strings.TrimSpace(match[1]), ""); len(kept) >= least {
				return kept
			}
		}
	}
	return ""
}
