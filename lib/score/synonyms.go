package score

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

//go:embed synonyms.txt
var synonymTable string

// A synset is a line of the table.
type synset struct {
	// keys are those of the class's own names.
	keys []string
	// words are the names and all that imply them, and phrases those of several words.
	words, phrases []string
}

var synsets = sync.OnceValue(func() (all []synset) {
	for line := range strings.Lines(synonymTable) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		names, others, _ := strings.Cut(line, ":")
		s := synset{keys: keysOf(strings.Split(names, ","))}
		for entry := range strings.SplitSeq(names+","+others, ",") {
			phrase := phraseOf(entry)
			if phrase != "" {
				s.words = append(s.words, phrase)
			}
			if strings.Contains(phrase, " ") {
				s.phrases = append(s.phrases, phrase)
			}
		}
		all = append(all, s)
	}
	return all
})

// class returns the one of the sorted keys that the synset is of, or "".
func (s synset) class(keys []string) string {
	for _, name := range s.keys {
		if _, found := slices.BinarySearch(keys, name); found {
			return name
		}
	}
	return ""
}

// hasSynonyms reports whether any class among the sorted keys is known by other words too.
func hasSynonyms(keys []string) bool {
	return slices.ContainsFunc(synsets(), func(s synset) bool { return s.class(keys) != "" })
}
