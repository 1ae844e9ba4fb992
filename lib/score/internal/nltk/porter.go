package nltk

import (
	"strings"
	"unicode/utf8"
)

// porterStem is Porter's stemmer (1980) with the departures that NLTK makes by
// default, which are marked.
func porterStem(word string) string {
	if stem, ok := irregularStems[word]; ok {
		return stem
	}
	if utf8.RuneCountInString(word) <= 2 {
		return word
	}
	word = finalY(tense(plural(word)))
	word = replaceSuffix(doubleSuffix(word), 1, "icate", "ic", "ative", "", "alize", "al", "iciti", "ic", "ical", "ic", "ful", "", "ness", "")
	return tidy(lastSuffix(word))
}

// NLTK's.
var irregularStems = map[string]string{
	"sky": "sky", "skies": "sky", "dying": "die", "lying": "lie", "tying": "tie", "news": "news",
	"inning": "inning", "innings": "inning", "outing": "outing", "outings": "outing", "canning": "canning",
	"cannings": "canning", "howe": "howe", "proceed": "proceed", "exceed": "exceed", "succeed": "succeed",
}

// shape spells a word with v for each vowel and c for each consonant. A y after
// a consonant is a vowel.
func shape(word string) string {
	var letters []byte
	for _, r := range word {
		if strings.ContainsRune("aeiou", r) || r == 'y' && len(letters) > 0 && letters[len(letters)-1] == 'c' {
			letters = append(letters, 'v')
		} else {
			letters = append(letters, 'c')
		}
	}
	return string(letters)
}

// measure is the paper's m: roughly, the number of syllables.
func measure(word string) int { return strings.Count(shape(word), "vc") }

// endsShort is the paper's *o, which NLTK extends to two-letter words.
func endsShort(word string) bool {
	s := shape(word)
	return s == "vc" || strings.HasSuffix(s, "cvc") && !strings.ContainsAny(word[len(word)-1:], "wxy")
}

// replaceSuffix takes pairs of a suffix and its replacement. The first suffix
// that fits is the only one tried, and applies if the stem's measure is enough.
func replaceSuffix(word string, minMeasure int, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		if stem, ok := strings.CutSuffix(word, pairs[i]); ok {
			if measure(stem) >= minMeasure {
				return stem + pairs[i+1]
			}
			break
		}
	}
	return word
}

// plural is step 1a.
func plural(word string) string {
	if len(shape(word)) == 4 && strings.HasSuffix(word, "ies") { // NLTK: ties → tie
		return strings.TrimSuffix(word, "s")
	}
	return replaceSuffix(word, 0, "sses", "ss", "ies", "i", "ss", "ss", "s", "")
}

// tense is step 1b.
func tense(word string) string {
	switch {
	case strings.HasSuffix(word, "ied") && len(shape(word)) == 4: // NLTK: tied → tie
		return strings.TrimSuffix(word, "d")
	case strings.HasSuffix(word, "ied"):
		return strings.TrimSuffix(word, "ed")
	case strings.HasSuffix(word, "eed"):
		return replaceSuffix(word, 1, "eed", "ee")
	}
	stem := replaceSuffix(word, 0, "ed", "", "ing", "")
	if stem == word || !strings.Contains(shape(stem), "v") {
		return word
	}
	if restored := replaceSuffix(stem, 0, "at", "ate", "bl", "ble", "iz", "ize"); restored != stem {
		return restored
	}
	last, size := utf8.DecodeLastRuneInString(stem)
	switch shorter := stem[:len(stem)-size]; {
	case strings.HasSuffix(shorter, string(last)) && strings.HasSuffix(shape(stem), "c"):
		if !strings.ContainsRune("lsz", last) {
			return shorter
		}
	case measure(stem) == 1 && endsShort(stem):
		return stem + "e"
	}
	return stem
}

// finalY is step 1c. NLTK asks for a consonant before the y, so "boy" stays.
func finalY(word string) string {
	if stem, ok := strings.CutSuffix(word, "y"); ok {
		if s := shape(stem); len(s) > 1 && strings.HasSuffix(s, "c") {
			return stem + "i"
		}
	}
	return word
}

// doubleSuffix is step 2. NLTK adds -alli, -fulli and -logi.
func doubleSuffix(word string) string {
	word = replaceSuffix(word, 1, "alli", "al")
	if strings.HasSuffix(word, "logi") {
		return replaceSuffix(word, 1, "ogi", "og")
	}
	return replaceSuffix(word, 1,
		"ational", "ate", "tional", "tion", "enci", "ence", "anci", "ance", "izer", "ize", "bli", "ble",
		"entli", "ent", "eli", "e", "ousli", "ous", "ization", "ize", "ation", "ate", "ator", "ate", "alism", "al",
		"iveness", "ive", "fulness", "ful", "ousness", "ous", "aliti", "al", "iviti", "ive", "biliti", "ble", "fulli", "ful")
}

// lastSuffix is step 4.
func lastSuffix(word string) string {
	if strings.HasSuffix(word, "sion") || strings.HasSuffix(word, "tion") {
		return replaceSuffix(word, 2, "ion", "")
	}
	for suffix := range strings.FieldsSeq("al ance ence er ic able ible ant ement ment ent ou ism ate iti ous ive ize") {
		if strings.HasSuffix(word, suffix) {
			return replaceSuffix(word, 2, suffix, "")
		}
	}
	return word
}

// tidy is step 5.
func tidy(word string) string {
	if stem, ok := strings.CutSuffix(word, "e"); ok {
		if m := measure(stem); m > 1 || m == 1 && !endsShort(stem) {
			word = stem
		}
	}
	if strings.HasSuffix(word, "ll") {
		return replaceSuffix(word, 2, "l", "")
	}
	return word
}
