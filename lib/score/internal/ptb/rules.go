package ptb

import (
	"regexp"
	"strings"
	"sync"
)

// A rule reads one token, its pattern's first group, from the start of a text.
type rule struct {
	needs   string // the text holds one of these characters, or the rule is not tried
	pattern *regexp.Regexp
	spell   func(string) string // nil keeps the token as written
}

const (
	// Letters beyond the basic plane are untokenizable, as emoji are.
	letter     = `[^\PL\x{10000}-\x{10FFFF}]`
	marked     = `(?:` + letter + `|[\x{0300}-\x{036F}\x{0591}-\x{05C7}\x{064B}-\x{065F}\x{0900}-\x{0E4E}])`
	alnum      = `(?:` + letter + `|\p{Nd})`
	apostrophe = `['’]`
	quotes     = `'’`
	word       = marked + `(?:` + marked + `|\p{Nd})*`
	stuckWords = word + `(?:[.!?]` + word + `)*`
	clitic     = apostrophe + `(?i:[smd]|re|ve|ll)`
	negation   = `(?i:n)` + apostrophe + `(?i:t)`
	elided     = `(?:[dDoOlL]` + apostrophe + alnum + `)?` + alnum + `+`
	compound   = elided + `(?:[-_‐‑]` + elided + `)*`
	slashPart  = `[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}`
	acronym    = `[A-Za-z](?:\.[A-Za-z])+`
)

// rules are compiled when the first awkward caption needs them.
var rules = sync.OnceValue(func() []rule {
	straight := strings.NewReplacer("’", "'").Replace
	named := strings.NewReplacer("(", "-lrb-", ")", "-rrb-").Replace
	drop := func(string) string { return "" }
	return []rule{
		// Contractions split; a few words keep their apostrophe.
		newRule(quotes, stuckWords, clitic, nil),
		newRule(quotes, `[A-Za-z]*[A-MO-Za-mo-z]`, negation, nil),
		newRule(quotes, clitic, `[^A-Za-z]`, straight),
		newRule(quotes, negation, `[^A-Za-z]`, straight),
		newRule(quotes, `'[tT]`, `(?i:is|was)`, nil),
		newRule(quotes, apostrophe+`(?i:n`+apostrophe+`|em|till?|cause|[2-9]0s)`, ``, nil),
		newRule(quotes, apostrophe+`(?:[nN]|\d\d)`, ` `, nil),
		newRule(quotes, `(?i:[ldj]|dunkin|somethin|ol)`+apostrophe, ``, nil),
		newRule(quotes, `[yY]`+apostrophe, letter, nil),
		newRule(quotes, `[A-HJ-XZn]`+apostrophe+letter+`{2,}`, ``, nil),
		newRule(quotes, letter+`+[aeiouyAEIOUY]`+apostrophe+`[aeiouA-Z]`+letter+`*`, ``, nil),
		newRule(quotes, `(?i:c'mon|e'er|s'mores|ev'ry|li'l|nat'l|nor'easter)`, ``, nil),

		// Words, and words joined by hyphens, slashes, stops or ampersands.
		newRule("", stuckWords, ``, nil),
		newRule("", compound, ``, nil),
		newRule(".", `(?:`+stuckWords+`|`+compound+`)\.`, `[,;:]`, nil),
		newRule("-", `[A-Za-z0-9][A-Za-z0-9.,]*(?:-(?:`+acronym+`\.|[A-Za-z0-9]+))+`, ``, nil),
		newRule("/", slashPart+`(?:/`+slashPart+`){1,2}`, ``, nil),
		newRule("&+", `[A-Z]+(?:[&+][A-Z]+)+`, ``, nil),
		newRule(".", acronym+`\.`, ``, nil),
		newRule("+#", `[cC]\+\+|[cCfF]#`, ``, nil),

		// Numbers.
		newRule("0123456789", `[-+]?(?:\d*(?:[.:,]\d+)+|\d+)`, ``, nil),
		newRule("/", `(?:\d{1,4}-)?\d{1,4}/\d{1,4}|\d{1,2}[-/]\d{1,2}[-/]\d{2,4}`, ``, nil),
		newRule("$", `[A-Z]*\$`, ``, nil),

		// Markup, such as a model's <unk>, and addresses.
		newRule("<", `</?[A-Za-z][A-Za-z0-9_:.-]*/?>|<<`, ``, nil),
		newRule(":", `https?://[^ "<>|()]*[^ "<>|().!?{},-]`, ``, nil),
		newRule("@", `[A-Za-z0-9][^ "<>|()]*@(?:[^ "<>|().]+\.)*[^ "<>|().]+`, ``, nil),
		newRule("@#", `@[A-Za-z_][A-Za-z_0-9]*|#`+marked+`+`, ``, nil),

		// Faces, and runs of punctuation.
		newRule(":;=", `[<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]]`, `[^A-Za-z]`, named),
		newRule("_", `[-^x=~<>']_[-^x=~<>']`, ``, nil),
		newRule("?!*_#@>-", `[?!]+|\*+|_+|#+|@+|>>|-{5,}`, ``, nil),
		newRule(".-", `\.{3,}|-{2,4}`, ``, drop),
	}
})

func newRule(needs, token, ahead string, spell func(string) string) rule {
	pattern := regexp.MustCompile(`^(` + token + `)(?:` + ahead + `)`)
	pattern.Longest()
	return rule{needs: needs, pattern: pattern, spell: spell}
}
