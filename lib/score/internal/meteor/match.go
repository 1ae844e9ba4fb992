package meteor

import (
	"slices"

	"github.com/caplab/caplab/lib/score/internal/lexicon"
)

// A stage is a reason for which words match.
type stage int

const (
	exact stage = iota
	stem
	synonym
	paraphrase
	stageCount
)

// A match links words of the caption with words of the reference.
type match struct {
	caption, reference span
	stage              stage
}

// candidates lists every possible match, by where it starts in the reference.
// Their order settles ties between alignments.
func (s *Scorer) candidates(caption, reference sentence) [][]match {
	found := make([][]match, len(reference.words))
	add := func(m match) { found[m.reference.start] = append(found[m.reference.start], m) }
	identical := slices.Equal(caption.words, reference.words)
	for j, r := range reference.words {
		for st := exact; st < paraphrase && (st == exact || !identical); st++ {
			for i, c := range caption.words {
				if wordsMatch(st, c, r) {
					add(match{span{i, 1}, span{j, 1}, st})
				}
			}
		}
	}
	if !identical {
		s.eachParaphrase(reference, caption, func(r, c span) { add(match{c, r, paraphrase}) })
		s.eachParaphrase(caption, reference, func(c, r span) { add(match{c, r, paraphrase}) })
	}
	return found
}

func wordsMatch(st stage, a, b *word) bool {
	switch {
	case st == exact || a == b:
		return st == exact && a == b
	case st == stem:
		return a.stem == b.stem
	default:
		return lexicon.Overlap(a.synsets, b.synsets)
	}
}

// eachParaphrase yields the phrases of from with their paraphrases in to.
func (s *Scorer) eachParaphrase(from, to sentence, yield func(from, to span)) {
	for _, p := range from.phrases {
		list := s.tables[paraphrases].List(int(p.number))
		for _, q := range to.byNumber {
			var listed bool
			if list, listed = list.Seek(q.number); listed {
				yield(p.span, q.span)
			}
		}
	}
}
