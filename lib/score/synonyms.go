package score

import (
	_ "embed"
	"slices"
	"strings"
	"sync"
)

//go:embed synonyms.txt
var synonymTable string

// A synset is a line of the table, as keys.
type synset struct {
	names []string
	// words are the names and all that imply them, and phrases those of several words.
	words, phrases []string
}

var synsets = sync.OnceValue(func() (all []synset) {
	for line := range strings.Lines(synonymTable) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		var s synset
		names, others, _ := strings.Cut(line, ":")
		for i, list := range []string{names, others} {
			for entry := range strings.SplitSeq(list, ",") {
				words := alphanumericRuns(entry)
				if key := strings.Join(words, ""); key != "" {
					if s.words = append(s.words, key); i == 0 {
						s.names = append(s.names, key)
					}
					if len(words) > 1 {
						s.phrases = append(s.phrases, key)
					}
				}
			}
		}
		all = append(all, s)
	}
	return all
})

// class returns the one of the sorted keys that the synset is of, or "".
func (s synset) class(keys []string) string {
	for _, name := range s.names {
		if _, found := slices.BinarySearch(keys, name); found {
			return name
		}
	}
	return ""
}

// HasSynonyms reports whether any of the classes is known by other words too, which changes [ObjectF1].
func HasSynonyms(classes []string) bool {
	keys := make([]string, len(classes))
	for i, class := range classes {
		keys[i] = classKey(class)
	}
	slices.Sort(keys)
	return slices.ContainsFunc(synsets(), func(s synset) bool { return s.class(keys) != "" })
}
