package score_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/caplab/caplab/lib/score"
)

// corpora draws few, related words, so that every kind of match occurs.
var corpora = rapid.Custom(func(t *rapid.T) []score.Item {
	words := rapid.SampledFrom(strings.Fields("a the two dog dogs runs running sofa couch next to beside man's t-shirt , . 狗"))
	caption := rapid.Map(rapid.SliceOfN(words, 0, 12), func(words []string) string { return strings.Join(words, " ") })
	items := make([]score.Item, rapid.IntRange(2, 6).Draw(t, "images"))
	for i := range items {
		items[i] = item(fmt.Sprint(i), caption.Draw(t, "caption"), rapid.SliceOfN(caption, 1, 4).Draw(t, "references")...)
		items[i].Objects = rapid.SliceOfN(rapid.SampledFrom([]string{"dog", "sofa"}), 1, 3).Draw(t, "objects")
	}
	return items
})

// forCorpora checks a property of both protocols on the same corpora each time.
func forCorpora(t *testing.T, check func(t *testing.T, items []score.Item, protocol score.Protocol)) {
	t.Helper()
	for _, protocol := range []score.Protocol{score.COCO, score.NLTK} {
		for seed := range 100 {
			items := corpora.Example(seed)
			if check(t, items, protocol); t.Failed() {
				t.Fatalf("protocol %s, items %q", protocol, items)
			}
		}
	}
}

func TestScoresStayInRange(t *testing.T) {
	forCorpora(t, func(t *testing.T, items []score.Item, protocol score.Protocol) {
		result := mustScore(t, items, protocol, "quick,meteor")
		result.PerImage["corpus"] = result.Scores
		for id, scores := range result.PerImage {
			for m, value := range scores {
				limit := 1.0
				if m == score.CIDEr {
					limit = 10
				}
				if math.IsNaN(value) || value < 0 || value > limit+1e-9 {
					t.Errorf("%s of %s is %v", m, id, value)
				}
			}
		}
	})
}

func TestOrderAndCaseDoNotMatter(t *testing.T) {
	forCorpora(t, func(t *testing.T, items []score.Item, protocol score.Protocol) {
		want := mustScore(t, items, protocol, "quick,meteor")
		slices.Reverse(items)
		for i := range items {
			items[i].Caption = strings.ToUpper(items[i].Caption)
		}
		got := mustScore(t, items, protocol, "quick,meteor")
		for m, value := range want.Scores {
			near(t, got.Scores, m, value, 1e-12)
		}
		if got.Signature != want.Signature {
			t.Errorf("signatures %s and %s", got.Signature, want.Signature)
		}
	})
}

func TestCopyingAReferenceIsPerfect(t *testing.T) {
	forCorpora(t, func(t *testing.T, items []score.Item, protocol score.Protocol) {
		for i := range items {
			items[i].Caption += " two dogs lie down"
			items[i].References = append(items[i].References, items[i].Caption)
		}
		got := mustScore(t, items, protocol, "quick,meteor").Scores
		near(t, got, score.BLEU4, 1, 1e-8)
		near(t, got, score.ROUGEL, 1, 1e-12)
		near(t, got, score.METEOR, 1, 0.5/(4*4*4)) // NLTK's charges for even a single chunk.
	})
}
