package score

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/caplab/caplab/internal/model/tokenizer"
)

// uncounted is the count of a class that a caption names without a number.
const uncounted = -1

// maxClassWords bounds the words of a caption that may spell one class.
const maxClassWords = 5

// classKey drops case and spacing, so that VOC's "diningtable" and COCO's "dining table" are the same class.
func classKey(name string) string { return strings.Join(alphanumericRuns(name), "") }

// phraseOf is a name as a [classFinder] holds it: its words, with single spaces between them.
func phraseOf(name string) string { return strings.Join(alphanumericRuns(name), " ") }

func alphanumericRuns(caption string) []string {
	return strings.FieldsFunc(tokenizer.SpaceCharacters(norm.NFC.String(strings.ToLower(caption))), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r)
	})
}

// A classFinder maps each way of spelling a class to it. Words count together only
// in a phrase that it lists, so "pick up" is no pickup.
type classFinder map[string]spelling

// A spelling with no class is a phrase that names none, as "bus stop" names no bus.
type spelling struct {
	class    string
	singular bool
}

// newClassFinder takes the classes' names. What comes later in it wins: a class's own name is
// no other's synonym, and "glasses" is itself before it is the plural of "glass".
func newClassFinder(names []string) classFinder {
	finder, keys := make(classFinder), keysOf(names)
	add := func(class string, phrases ...string) {
		for _, phrase := range phrases {
			for _, written := range []string{phrase, classKey(phrase)} { // "hot dog" is also "hotdog"
				for _, form := range inflections(written) {
					finder[form] = spelling{class, false}
				}
				finder[written] = spelling{class, true}
			}
		}
	}
	if hasSynonyms(keys) {
		for _, s := range synsets() {
			if class := s.class(keys); class != "" {
				add(class, s.words...)
			} else {
				add("", s.phrases...)
			}
		}
	}
	for _, name := range names {
		add(classKey(name), phraseOf(name))
	}
	for _, name := range names {
		own := spelling{classKey(name), true}
		finder[phraseOf(name)], finder[own.class] = own, own
	}
	return finder
}

var pluralEndings = [][2]string{
	{"person", "people"}, {"man", "men"}, {"child", "children"}, {"mouse", "mice"}, {"goose", "geese"},
	{"foot", "feet"}, {"tooth", "teeth"}, {"fe", "ves"}, {"f", "ves"}, {"y", "ies"}, {"skis", "ski"},
	{"s", "ses"}, {"s", "sses"}, {"x", "xes"}, {"z", "zes"}, {"ch", "ches"}, {"sh", "shes"}, {"o", "oes"},
}

// inflections includes wrong plurals such as "sheeps", which templates write.
func inflections(key string) []string {
	forms := []string{key + "s"}
	for _, ending := range pluralEndings {
		if stem, ok := strings.CutSuffix(key, ending[0]); ok {
			forms = append(forms, stem+ending[1])
		}
	}
	return forms
}

// mentions yields each class that a caption names, in turn, with how many it
// claims there. The longest name wins, so a "hot dog" is not a "dog".
func (f classFinder) mentions(caption string) iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		words := alphanumericRuns(caption)
		if slices.Contains(words, "toilet") { // whose seat is no chair
			words = slices.DeleteFunc(words, func(word string) bool { return word == "seat" || word == "seats" })
		}
		for start, at := 0, 0; at < len(words); {
			found, size := f.longestAt(words[at:])
			if found.class != "" && !yield(found.class, countBefore(words[start:at], found.singular)) {
				return
			}
			if at += max(size, 1); size > 0 {
				start = at
			}
		}
	}
}

// find returns the classes that a caption names, with how many of each it claims in all.
func (f classFinder) find(caption string) map[string]int {
	named := make(map[string]int)
	for class, count := range f.mentions(caption) {
		// "A dog and two dogs" claims three; "a dog licks the dog" claims one.
		if earlier, ok := named[class]; ok && earlier != uncounted {
			count = earlier + max(count, 0)
		}
		named[class] = count
	}
	return named
}

func (f classFinder) longestAt(words []string) (_ spelling, size int) {
	for size = min(len(words), maxClassWords); size > 0; size-- {
		if found, ok := f[strings.Join(words[:size], " ")]; ok {
			return found, size
		}
	}
	return spelling{}, 0
}

var numberWords = strings.Fields(`zero one two three four five six seven eight nine ten eleven twelve thirteen
	fourteen fifteen sixteen seventeen eighteen nineteen twenty`)

// vagueAmounts keep "a few sheep" from counting as one.
var vagueAmounts = []string{"few", "couple", "dozen", "several", "many", "some"}

// countBefore reads the number that governs a class name, looking back over a
// few adjectives: "two small brown dogs".
func countBefore(words []string, singular bool) int {
	const maxAdjectives = 3
	for _, word := range slices.Backward(words[max(0, len(words)-maxAdjectives-1):]) {
		if n := slices.Index(numberWords, word); n >= 0 {
			return n
		}
		if n, err := strconv.ParseUint(word, 10, 16); err == nil {
			return int(n)
		}
		if singular && (word == "a" || word == "an" || word == "another") {
			return 1
		}
		if linkingWords[word] || slices.Contains(vagueAmounts, word) {
			break
		}
	}
	return uncounted
}
