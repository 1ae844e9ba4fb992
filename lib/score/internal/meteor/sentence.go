package meteor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"

	"github.com/caplab/caplab/lib/score/internal/lexicon"
)

// A word is what the matchers need to know of it. A Scorer makes one for each
// spelling, so equal words are equal pointers.
type word struct {
	text, stem string
	synsets    []uint32
	function   bool
}

type sentence struct {
	words []*word
	// Its runs of words that the paraphrase table knows, by position and by number.
	phrases, byNumber []phrase
}

// A span is a run of words in a sentence.
type span struct{ start, length int }

func (s span) end() int { return s.start + s.length }

func (s *Scorer) newSentence(tokens []string) sentence {
	tokens = s.normalize(tokens)
	result := sentence{words: make([]*word, len(tokens))}
	for i, token := range tokens {
		result.words[i] = s.word(token)
	}
	result.phrases = s.findPhrases(result.words)
	result.byNumber = slices.Clone(result.phrases)
	slices.SortFunc(result.byNumber, func(a, b phrase) int {
		return cmp.Or(cmp.Compare(a.number, b.number), a.start-b.start)
	})
	return result
}

func (s *Scorer) word(text string) *word {
	if w, ok := s.words[text]; ok {
		return w
	}
	stemmer := snowballstem.NewEnv(text)
	english.Stem(stemmer)
	own, _ := s.tables[synsets].Get(text)
	w := &word{text: text, stem: stemmer.Current(), synsets: s.baseSynsets(text).AppendTo(own.AppendTo(nil))}
	slices.Sort(w.synsets)
	_, w.function = s.tables[functionWords].Get(text)
	s.words[text] = w
	return w
}

// endings are WordNet's rules for undoing inflection: nouns, verbs, adjectives.
var endings = [][2]string{
	{"s", ""}, {"ses", "s"}, {"xes", "x"}, {"zes", "z"}, {"ches", "ch"}, {"shes", "sh"}, {"men", "man"}, {"ies", "y"},
	{"es", "e"}, {"es", ""}, {"ed", "e"}, {"ed", ""}, {"ing", "e"}, {"ing", ""},
	{"er", ""}, {"est", ""}, {"er", "e"}, {"est", "e"},
}

// baseSynsets returns the synsets of a word's uninflected form. The first rule
// that gives a known word wins, whatever its part of speech.
func (s *Scorer) baseSynsets(text string) lexicon.List {
	if list, ok := s.tables[irregular].Get(text); ok {
		return list
	}
	if len(text) <= 2 || strings.HasSuffix(text, "ss") {
		return nil
	}
	for _, ending := range endings {
		if stem, ok := strings.CutSuffix(text, ending[0]); ok {
			if list, ok := s.tables[synsets].Get(stem + ending[1]); ok {
				return list
			}
		}
	}
	return nil
}
