package ptb

import (
	"strings"
	"unicode"
)

// keep says when a word keeps the full stop after it.
type keep int

const (
	never keep = iota
	always
	capitalised  // "Wash." is a state and "wash." is not
	beforeNumber // "no. 5"
)

var abbreviations = func() map[string]keep {
	lists := map[keep]string{
		always: `adj adm adv al ala alex apr ariz assn assoc asst atty attys aug ave bancorp bhd bldg blvd brig bros
			calif capt cf cie cmdr co col colo comdr conn corp cos cpl ct dak dec dept det dr drs ed.d elec ens esq est
			etc ext feb fla fri ft ga gen gov govs hon inc ind insp intl invt jan jos jr jul jun kan kans ky lieut lt
			ltd maj mar md messrs mfg mich minn mlle mme mo mon mont mr mrs ms msgr mt mtg natl neb nev nov oct okla
			penn pfc ph ph.d plc pres prof profs pte pty pvt rd rep reps rev rt sen sens sep sept seq sfc sgt spc sq sr
			st ste supt supts sys tel tenn thu thurs treas tue tues univ va vs vt wed wis wisc wm wyo`,
		capitalised:  `ark az del ill la mass miss ore pa tex wash`,
		beforeNumber: `art ca fig figs no nos op pp prop`,
	}
	table := make(map[string]keep)
	for when, list := range lists {
		for word := range strings.FieldsSeq(list) {
			table[word] = when
		}
	}
	return table
}()

func mayKeepStop(word string) bool {
	return len(word) == 1 || abbreviations[strings.ToLower(word)] != never
}

// abbreviationSize is the length of the abbreviation or initial that starts
// text, with its stop, or 0. next is the chunk that follows text.
func abbreviationSize(text, next string) int {
	size := 0
	for i := range min(len(text), len("bancorp.")) {
		if text[i] == '.' && i > 0 && keepsStop(text[:i], text[i+1:], next) {
			size = i + 1
		}
	}
	return size
}

func keepsStop(word, rest, next string) bool {
	first := rune(word[0])
	if len(word) == 1 {
		// The reference tool peeks at the next image's caption when an initial
		// ends this one. Most captions open a sentence, so assume that it does.
		endsSentence := rest == "" && (next == "" || opensSentence(next))
		return unicode.IsLetter(first) && !endsSentence
	}
	switch abbreviations[strings.ToLower(word)] {
	case always:
		return true
	case capitalised:
		return unicode.IsUpper(first)
	case beforeNumber:
		after := rest + next
		return after != "" && unicode.IsDigit(rune(after[0]))
	default:
		return false
	}
}

func opensSentence(word string) bool {
	const openers = " a about according additionally after an as at but earlier he her here however if in it last many" +
		" more mr. ms. now once one other our she since so some such that the their then there these they this we what" +
		" when while yet you "
	return unicode.IsUpper(rune(word[0])) && strings.Contains(openers, " "+strings.ToLower(word)+" ")
}
