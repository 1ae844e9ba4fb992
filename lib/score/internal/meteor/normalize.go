package meteor

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// METEOR knows the Latin and Cyrillic letters, and splits off all others.
const (
	letters = `A-Za-z\x{C0}-\x{D6}\x{D8}-\x{F6}\x{F8}-\x{17E}\x{400}-\x{527}\x{1D00}-\x{1D7F}\x{A640}-\x{A66E}\x{A67E}-\x{A697}`
	alnums  = letters + `0-9`
)

// rewrites run in order, each once over the text. Matches do not overlap,
// which is why "a-b-c" becomes "a b-c".
var rewrites = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile("([^" + alnums + " .'`,‘’-]|\\.\\.+)"), " $1 "},
	{regexp.MustCompile(`([^0-9]),([^0-9])`), "$1 , $2"},
	{regexp.MustCompile(`([0-9]),([^0-9])`), "$1 , $2"},
	{regexp.MustCompile(`([^0-9]),([0-9])`), "$1 , $2"},
	{regexp.MustCompile("[`‘’]"), "'"},
	{regexp.MustCompile(`''`), ` " `},
	{regexp.MustCompile(`--`), "-"},
	{regexp.MustCompile(`([` + alnums + `.])-([` + alnums + `])`), "$1 $2"},
	{regexp.MustCompile(`([^` + letters + `])'([^` + letters + `])`), "$1 ' $2"},
	{regexp.MustCompile(`([^` + alnums + `])'([` + letters + `])`), "$1 ' $2"},
	{regexp.MustCompile(`([` + letters + `])'([^` + letters + `])`), "$1 ' $2"},
	{regexp.MustCompile(`([` + letters + `])'([` + letters + `])`), "$1 '$2"},
	{regexp.MustCompile(`([0-9])'s`), "$1 's"},
}

// normalize tokenizes Treebank tokens once more, as METEOR's -norm does.
func (s *Scorer) normalize(tokens []string) []string {
	if !slices.ContainsFunc(tokens, hasNonLetter) {
		return tokens
	}
	text := " " + strings.Join(tokens, " ") + " "
	for _, r := range rewrites {
		text = r.pattern.ReplaceAllString(text, r.with)
	}
	words := strings.Fields(text)
	var out []string
	for i, word := range words {
		next := " "
		if i+1 < len(words) {
			next = words[i+1]
		}
		switch stem, stopped := strings.CutSuffix(word, "."); {
		case !stopped || strings.Trim(word, ".") == "":
			out = append(out, word)
		case strings.Contains(stem, ".") && strings.ContainsFunc(stem, unicode.IsLetter):
			out = append(out, strings.ReplaceAll(stem, ".", "")) // u.s. → us
		case s.keepsStop(stem, next[0]):
			out = append(out, word)
		default:
			out = append(out, stem, ".")
		}
	}
	return out
}

func (s *Scorer) keepsStop(word string, next byte) bool {
	onlyBeforeNumber, listed := s.tables[prefixes].Get(word)
	return 'a' <= next && next <= 'z' || listed && (len(onlyBeforeNumber) == 0 || '0' <= next && next <= '9')
}

func hasNonLetter(token string) bool {
	return strings.ContainsFunc(token, func(r rune) bool { return r < 'a' || r > 'z' })
}
