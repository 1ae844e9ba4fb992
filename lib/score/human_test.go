package score_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/caplab/caplab/lib/score"
)

func TestHumanOnFlickr8k(t *testing.T) {
	got, err := score.Human(t.Context(), flickrItems(t, "a"), score.Options{})
	if err != nil {
		t.Fatal(err)
	}
	skipWithoutMETEOR(t, got)
	t.Log(got.Scores, got.Signature)
	intervals := got.Intervals(score.Bootstrap{Samples: 100})
	for m, want := range map[score.Metric]float64{score.BLEU1: 0.647, score.BLEU4: 0.214, score.METEOR: 0.255, score.ROUGEL: 0.495, score.CIDEr: 0.820} {
		near(t, got.Scores, m, want, 0.0005)
		if !(intervals[m].Low < want && want < intervals[m].High) {
			t.Errorf("%s has the interval %v", m, intervals[m])
		}
	}
}

func TestHumanWithUnevenReferences(t *testing.T) {
	items := []score.Item{item("agree", "", "a dog", "a dog", "a dog"), item("differ", "", "one cat", "two cows"), item("alone", "", "a bird")}
	got, err := score.Human(t.Context(), items, options(t, score.COCO, "rouge_l"))
	if err != nil {
		t.Fatal(err)
	}
	near(t, got.Scores, score.ROUGEL, 0.5, 1e-12)
	near(t, got.PerImage["agree"], score.ROUGEL, 1, 1e-12)
	if !strings.Contains(fmt.Sprint(got.Warnings), "1 of 3 images have a single reference") {
		t.Errorf("warnings: %v", got.Warnings)
	}
	wantError(t, score.CheckComparable(got.Signature, mustScore(t, items[:2], score.COCO, "rouge_l").Signature), "refs (1-2 against 2-3)")
	_, err = score.Human(t.Context(), pair, score.Options{})
	wantError(t, err, "two references")
}
