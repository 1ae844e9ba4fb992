package score

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

// A reading sets what one caption names beside what its image has.
type reading struct {
	image string
	// named counts the caption's mentions.
	named map[string]int
	// present is what a caption should name, and allowed all that it may.
	present, allowed map[string]bool
}

// labelledObjects reads the images that have labels, by the classes' own names. It is nil if none has.
func labelledObjects(items []Item, classes []string) (readings []reading) {
	all, names := classesOf(items, Options{Classes: classes}), map[string]string{}
	for _, item := range items {
		for _, name := range item.Objects {
			names[classKey(name)] = name
		}
	}
	for _, name := range classes {
		names[classKey(name)] = name
	}
	finder := newClassFinder(all)
	for _, item := range items {
		if item.Objects == nil || len(all) == 0 {
			continue
		}
		r := reading{item.ID, map[string]int{}, map[string]bool{}, map[string]bool{}}
		for key := range finder.mentions(item.Caption) {
			r.named[names[key]]++
		}
		for key := range tally(item.Objects) {
			r.present[names[key]], r.allowed[names[key]] = true, true
		}
		for _, reference := range item.References {
			for key := range finder.mentions(reference) {
				r.allowed[names[key]] = true
			}
		}
		readings = append(readings, r)
	}
	return readings
}

// agreedWords reads every image with words in place of objects. A word is present
// where more than half of the references have it, and allowed where any has. Only a
// word that is present somewhere is looked for, and its forms count as one.
func agreedWords(items []Item) []reading {
	stems, uses := map[string]string{}, map[string]int{}
	stemsOf := func(text string) map[string]int {
		found := map[string]int{}
		for _, word := range alphanumericRuns(text) {
			if stems[word] == "" {
				stemmer := snowballstem.NewEnv(cmp.Or(singulars[word], word))
				english.Stem(stemmer)
				stems[word] = stemmer.Current()
			}
			if !linkingWords[word] && !functionWords[word] {
				uses[word]++
				found[stems[word]]++
			}
		}
		return found
	}
	votes, agreed := make([]map[string]int, len(items)), map[string]bool{}
	for i, item := range items {
		votes[i] = map[string]int{}
		for _, reference := range item.References {
			for stem := range stemsOf(reference) {
				votes[i][stem]++
				agreed[stem] = agreed[stem] || 2*votes[i][stem] > len(item.References)
			}
		}
	}
	names := map[string]string{} // each stem's commonest form in the references
	for _, word := range slices.Sorted(maps.Keys(uses)) {
		if stem := stems[word]; agreed[stem] && uses[word] > uses[names[stem]] {
			names[stem] = word
		}
	}
	readings := make([]reading, len(items))
	for i, item := range items {
		r := reading{item.ID, map[string]int{}, map[string]bool{}, map[string]bool{}}
		for stem, times := range stemsOf(item.Caption) {
			if agreed[stem] {
				r.named[names[stem]] = times
			}
		}
		for stem, count := range votes[i] {
			if r.allowed[names[stem]] = true; 2*count > len(item.References) {
				r.present[names[stem]] = true
			}
		}
		readings[i] = r
	}
	return readings
}

// singulars are those that a stemmer does not find.
var singulars = map[string]string{"men": "man", "women": "woman", "children": "child", "people": "person", "feet": "foot", "teeth": "tooth", "geese": "goose", "mice": "mouse"}

// functionWords, with the linking ones, name nothing that an image could have.
var functionWords = func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`about above across after against along among another around be been before behind being
		below between by do does down during each front he her here him inside it next off other out outside over s she some there them
		these they this those through together top toward towards up was were what where which who`) {
		set[word] = true
	}
	return set
}()
