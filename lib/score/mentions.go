package score

import (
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

// classKey drops case and spacing, so that VOC's "diningtable" and a caption's
// "dining table" are the same class.
func classKey(name string) string { return strings.Join(alphanumericRuns(name), "") }

func alphanumericRuns(caption string) []string {
	return strings.FieldsFunc(tokenizer.SpaceCharacters(norm.NFC.String(strings.ToLower(caption))), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r)
	})
}

// A classFinder maps each way of spelling a class to its key.
type classFinder map[string]string

func newClassFinder(keys []string) classFinder {
	finder := make(classFinder)
	for _, key := range keys {
		for _, form := range inflections(key) {
			finder[form] = key
		}
	}
	for _, key := range keys { // "glasses" is itself before it is the plural of "glass".
		finder[key] = key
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

// find returns the classes that a caption names, with how many of each it
// claims. The longest name wins, so a "hot dog" is not a "dog".
func (f classFinder) find(caption string) map[string]int {
	named := make(map[string]int)
	words := alphanumericRuns(caption)
	for start, at := 0, 0; at < len(words); {
		form, size := f.longestAt(words[at:])
		if size == 0 {
			at++
			continue
		}
		class := f[form]
		count := countBefore(words[start:at], form == class)
		// "A dog and two dogs" claims three; "a dog licks the dog" claims one.
		if earlier, ok := named[class]; ok && earlier != uncounted {
			count = earlier + max(count, 0)
		}
		named[class] = count
		at += size
		start = at
	}
	return named
}

func (f classFinder) longestAt(words []string) (form string, size int) {
	for size = min(len(words), maxClassWords); size > 0; size-- {
		if form = strings.Join(words[:size], ""); f[form] != "" {
			break
		}
	}
	return form, size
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
