package nltk

import (
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/caplab/caplab/internal/testenv"
)

// The wanted values in this file are NLTK's.

func TestPorterStem(t *testing.T) {
	for pair := range strings.FieldsSeq(`caresses:caress ponies:poni ties:tie cats:cat feed:feed agreed:agre
		plastered:plaster motoring:motor sing:sing conflated:conflat troubled:troubl sized:size hopping:hop
		falling:fall hissing:hiss filing:file happy:happi boy:boy sky:sky dying:die tied:tie cried:cri
		relational:relat conditionally:condit hopefully:hope geology:geolog triplicate:triplic goodness:good
		adoption:adopt replacement:replac rate:rate cease:ceas controlling:control roll:roll ages:age is:is cafés:café`) {
		word, want, _ := strings.Cut(pair, ":")
		if got := porterStem(word); got != want {
			t.Errorf("%s → %s, want %s", word, got, want)
		}
	}
}

func FuzzPorterStem(f *testing.F) {
	for _, seed := range []string{"", "ies", "yying", "ééed", "狗狗ing"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, word string) {
		if stem := porterStem(word); len(stem) > len(word) || utf8.ValidString(word) && !utf8.ValidString(stem) {
			t.Errorf("%q → %q", word, stem)
		}
	})
}

func TestMETEOR(t *testing.T) {
	scorer, err := New(t.Context(), nil)
	if err != nil && strings.HasPrefix(err.Error(), "fetching") {
		testenv.Lacks(t, "METEOR's data: "+err.Error())
	} else if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		caption, reference string
		want               float64
	}{
		{"a kid rides", "a child rode", 0.625},
		{"a sofa", "a couch", 0.9375},
		{"men", "man", 0.5},
		{"geese", "goose", 0}, // The stem "gees" is not in WordNet.
		{"tv", "video", 0.5},
		{"video", "tv", 0}, // WordNet spells it "TV".
		{"the dog the cat", "the cat the dog", 0.5},
	} {
		if got := scorer.METEOR(strings.Fields(c.caption), [][]string{strings.Fields(c.reference)}); math.Abs(got-c.want) > 1e-12 {
			t.Errorf("%q against %q: %v, want %v", c.caption, c.reference, got, c.want)
		}
	}
}
