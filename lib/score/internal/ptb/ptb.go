// Package ptb splits captions as COCO's evaluation does: Penn Treebank
// tokens, in lower case, without punctuation.
package ptb

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Tokenize returns the tokens of a caption. Line breaks are plain spaces.
func Tokenize(caption string) []string {
	chunks := strings.Fields(caption)
	tokens := make([]string, 0, len(chunks))
	for i, chunk := range chunks {
		if word, ok := plainWord(chunk); ok {
			tokens = appendToken(tokens, word)
			continue
		}
		next := ""
		if i+1 < len(chunks) {
			next = chunks[i+1]
		}
		tokens = appendChunk(tokens, chunk, next)
	}
	return tokens
}

// plainWord recognises nearly every chunk of a real caption without trying the
// rules: ASCII letters, perhaps followed by a comma or a full stop.
func plainWord(chunk string) (word string, ok bool) {
	word = strings.TrimSuffix(chunk, ",")
	if len(word) == len(chunk) {
		word = strings.TrimSuffix(chunk, ".")
	}
	for i := range len(word) {
		if c := word[i] | 0x20; c < 'a' || c > 'z' {
			return "", false
		}
	}
	if word != "" && chunk[len(chunk)-1] == '.' && mayKeepStop(word) {
		return "", false
	}
	return word, true
}

// appendChunk tokenizes a run of text without spaces. The chunk after it
// decides some full stops: "no. 5" keeps one and "no. thanks" does not.
func appendChunk(tokens []string, chunk, next string) []string {
	for rest := entities.Replace(chunk); rest != ""; {
		size, spell := longestMatch(rest + " ")
		if stop := abbreviationSize(rest, next); stop >= size && stop > 0 {
			size, spell = stop, nil
		}
		token := rest[:size]
		if size == 0 {
			token, size = symbol(rest)
		} else if spell != nil {
			token = spell(token)
		}
		tokens = appendToken(tokens, token)
		rest = rest[size:]
	}
	return tokens
}

// longestMatch finds the rule that reads furthest into text, counting what it
// only looks ahead at. The earlier rule wins a tie.
func longestMatch(text string) (size int, spell func(string) string) {
	reach := 0
	for _, r := range rules() {
		if r.needs != "" && !strings.ContainsAny(text, r.needs) {
			continue
		}
		if m := r.pattern.FindStringSubmatchIndex(text); m != nil && m[1] > reach {
			reach, size, spell = m[1], m[3], r.spell
		}
	}
	return size, spell
}

// symbol reads one character that no rule claims. Emoji and invisible
// characters give no token.
func symbol(text string) (token string, size int) {
	r, size := utf8.DecodeRuneInString(text)
	if name, ok := symbolNames[r]; ok {
		return name, size
	}
	if r > 0xFFFF || r == utf8.RuneError || !unicode.IsGraphic(r) || unicode.Is(unicode.Variation_Selector, r) {
		return "", size
	}
	return text[:size], size
}

func appendToken(tokens []string, token string) []string {
	token = strings.ToLower(token)
	switch token {
	case "", ".", ",", ";", ":", "?", "!", "-", "--", "...", "'", "''", "`", "``":
		return tokens
	case "cannot", "gonna", "gotta", "wanna", "lemme", "gimme":
		return append(tokens, token[:3], token[3:])
	}
	return append(tokens, token)
}

var entities = strings.NewReplacer("&amp;", "&", "&quot;", `"`, "&apos;", "'", "&lt;", "<", "&gt;", ">", "&nbsp;", `"`, "\u00ad", "")

// symbolNames respells characters. COCO's punctuation filter looks for
// brackets in capitals after lower-casing them, so they stay as tokens.
var symbolNames = map[rune]string{
	'(': "-lrb-", ')': "-rrb-", '[': "-lsb-", ']': "-rsb-", '{': "-lcb-", '}': "-rcb-",
	'"': "", '“': "", '”': "", '‘': "", '’': "", '‛': "", '«': "", '»': "", '‹': "", '›': "",
	'–': "", '—': "", '―': "", '‐': "", '‑': "", '…': "",
	'£': "#", '€': "$", '¤': "$", '¢': "cents",
	'¼': "1/4", '½': "1/2", '¾': "3/4", '⅓': "1/3", '⅔': "2/3",
}
