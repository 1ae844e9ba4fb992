// Package house has the rules of a house style, as tests of a caption's text. Search
// obeys them, and review marks a person's caption that does not.
package house

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/caplab/caplab/internal/model/tokenizer"
)

// Rules are what every caption keeps to. The zero value allows anything.
type Rules struct {
	prefix              string
	banned              []phrase
	sentences, maxChars int
}

// A phrase is a banned one as the user wrote it, and as [words] reads it.
type phrase struct{ written, words string }

// New returns the rules. A limit of zero is none.
func New(prefix string, banned []string, sentences, maxChars int) Rules {
	r := Rules{prefix: strings.Join(strings.Fields(norm.NFC.String(prefix)), " "), sentences: sentences, maxChars: maxChars}
	for _, text := range banned {
		r.banned = append(r.banned, phrase{written: text, words: words(text)})
	}
	return r
}

// words returns a text's words in lower case, with a space on each side of each. Hyphens part them.
func words(text string) string {
	return " " + strings.ReplaceAll(strings.Join(tokenizer.Tokenize(text), " "), "-", " ") + " "
}

// Check refuses rules that no caption could keep.
func (r Rules) Check() error {
	for _, p := range r.banned {
		if !tokenizer.HasWords(p.written) {
			return fmt.Errorf("search.ban_words has %q, which is no word", p.written)
		}
	}
	if broken := r.Broken(r.prefix); broken != nil {
		return fmt.Errorf("search.prefix itself breaks a rule: %s", broken[0])
	}
	return nil
}

// None reports whether there are no rules.
func (r Rules) None() bool { return r.prefix == "" && r.banned == nil && r.sentences+r.maxChars == 0 }

// Prefix is every caption's first words.
func (r Rules) Prefix() string { return r.prefix }

// Broken says how a caption breaks each rule that it does.
func (r Rules) Broken(caption string) (broken []string) {
	if caption = norm.NFC.String(caption); !r.starts(caption) {
		broken = append(broken, fmt.Sprintf("it does not start with %q", r.prefix))
	}
	for _, word := range r.bannedIn(caption) {
		broken = append(broken, fmt.Sprintf("it has %q, which is banned", word))
	}
	if r.TooManySentences(caption) {
		broken = append(broken, fmt.Sprintf("it has %d sentences, and the most is %d", countSentences(caption), r.sentences))
	}
	if r.TooLong(caption) {
		broken = append(broken, fmt.Sprintf("it has %d characters, and the most is %d", utf8.RuneCountInString(caption), r.maxChars))
	}
	return broken
}

// Allows reports whether a caption so far has the prefix as whole words, and nothing that is banned.
func (r Rules) Allows(caption string) bool { return r.starts(caption) && r.bannedIn(caption) == nil }

func (r Rules) starts(caption string) bool {
	rest, found := strings.CutPrefix(caption, r.prefix)
	last, _ := utf8.DecodeLastRuneInString(r.prefix)
	next, _ := utf8.DecodeRuneInString(rest)
	isSpelling := func(c rune) bool { return tokenizer.HasWords(string(c)) && !tokenizer.HasUnspaced(string(c)) }
	return found && (!isSpelling(last) || !isSpelling(next))
}

func (r Rules) bannedIn(caption string) (found []string) {
	if r.banned == nil {
		return nil
	}
	all := words(caption)
	for _, p := range r.banned {
		if strings.Contains(all, p.words) {
			found = append(found, p.written)
		}
	}
	return found
}

// TooManySentences reports whether a caption has begun a sentence past the limit.
func (r Rules) TooManySentences(caption string) bool {
	return r.sentences > 0 && countSentences(caption) > r.sentences
}

func countSentences(caption string) int { return len(tokenizer.SentenceStarts(caption)) }

// TooLong reports whether a caption is over the limit of characters.
func (r Rules) TooLong(caption string) bool {
	return r.maxChars > 0 && utf8.RuneCountInString(caption) > r.maxChars
}

// Fit ends a caption that is too long at a sentence or a clause, if that keeps half of the room, or else at a word.
func (r Rules) Fit(caption string) string {
	if !r.TooLong(caption) {
		return caption
	}
	runes := []rune(caption)
	head := string(runes[:r.maxChars])
	least := max(len(head)/2, len(r.prefix))
	if next := runes[r.maxChars]; unicode.IsSpace(next) || slices.Contains([]rune(".,;:!?"), next) { // so the last word is whole
		head += " "
	}
	kept := cmp.Or(tokenizer.Shorten(head, least), tokenizer.Shorten(head, len(r.prefix)))
	if kept == "" && !tokenizer.HasUnspaced(head) {
		kept = r.prefix
	}
	return cmp.Or(kept, strings.TrimSpace(head))
}

// Instructions puts the rules into words, for a model whose search cannot be held to them.
func (r Rules) Instructions() string {
	var all []string
	if r.prefix != "" {
		all = append(all, fmt.Sprintf("Start with %q.", r.prefix))
	}
	for _, p := range r.banned {
		all = append(all, fmt.Sprintf("Never write %q.", p.written))
	}
	if r.sentences > 0 {
		all = append(all, fmt.Sprintf("The most sentences that you may write is %d.", r.sentences))
	}
	if r.maxChars > 0 {
		all = append(all, fmt.Sprintf("Write at most %d characters.", r.maxChars))
	}
	return strings.Join(all, " ")
}

// Impose gives a finished caption the prefix, and ends it within the limits. It may still have a banned word.
func (r Rules) Impose(caption string) string {
	if caption = norm.NFC.String(caption); !r.starts(caption) {
		caption = r.prefix + " " + caption
	}
	if r.TooManySentences(caption) {
		caption = strings.TrimSpace(caption[:tokenizer.SentenceStarts(caption)[r.sentences]])
	}
	return r.Fit(caption)
}
