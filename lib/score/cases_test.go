package score_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/caplab/caplab/lib/score"
)

// Inputs on which other implementations go wrong, with the reference tools' values.
func TestKnownValues(t *testing.T) {
	cat := []score.Item{item("1", "the cat was sat on the mat", "the cat sat on the mat")}
	for _, c := range []struct {
		name            string
		protocol        score.Protocol
		metric          score.Metric
		items           []score.Item
		want, tolerance float64
	}{
		{"NLTK's METEOR", score.NLTK, score.METEOR, cat, 0.96539, 5e-6},
		{"METEOR 1.5", score.COCO, score.METEOR, cat, 0.5119556, 1e-7},
		{"smoothing a single word", score.NLTK, score.BLEU4,
			[]score.Item{item("1", "a", "a quick brown fox jumped over the lazy dog")}, 0.00033546, 5e-9},
		{"smoothing without a bigram", score.NLTK, score.BLEU4,
			[]score.Item{item("1", "let go it", "let it go")}, 0.095412, 5e-7},
		{"an exact match too short for a 4-gram", score.COCO, score.BLEU4,
			[]score.Item{item("1", "a dog runs on grass", "a dog runs on grass"), item("2", "two cows", "two cows")}, 1, 1e-8},
		{"precision and recall take their maxima apart", score.COCO, score.ROUGEL,
			[]score.Item{item("1", "a b c d", "a b", "a b c d e f")}, 1, 0},
		{"F1 takes the best single reference", score.NLTK, score.ROUGEL,
			[]score.Item{item("1", "a b c d", "a b", "a b c d e f")}, 0.8, 1e-12},
		{"of two equally near lengths the shorter counts", score.COCO, score.BLEU1,
			[]score.Item{item("1", "a b c", "a b c d", "a b")}, 1, 1e-8},
		{"repeats are clipped", score.COCO, score.BLEU1,
			[]score.Item{item("1", "the the the the", "the cat the mat")}, 0.5, 1e-8},
	} {
		t.Run(c.name, func(t *testing.T) {
			near(t, mustScore(t, c.items, c.protocol, string(c.metric)).Scores, c.metric, c.want, c.tolerance)
		})
	}
}

func TestCIDErOfOneImageIsUndefined(t *testing.T) {
	got := mustScore(t, []score.Item{item("1", "a dog runs", "a dog runs")}, score.COCO, "cider,bleu1")
	if value, ok := got.Scores[score.CIDEr]; ok {
		t.Errorf("CIDEr = %v, want none", value)
	}
	if !strings.Contains(got.Absent[score.CIDEr], "undefined") || !strings.Contains(fmt.Sprint(got.Warnings), "CIDEr is absent") {
		t.Errorf("absent %v, warnings %v", got.Absent, got.Warnings)
	}
	near(t, got.Scores, score.BLEU1, 1, 1e-8)
}

func TestSeparatorsArePlainText(t *testing.T) {
	for _, protocol := range []score.Protocol{score.COCO, score.NLTK} {
		perImage := func(first string) map[string]map[score.Metric]float64 {
			return mustScore(t, []score.Item{
				item("1", first, "a dog runs on grass"),
				item("2", "two cows in a field", "two cows\nstand ||| in a field"),
				item("3", "a red car", "a blue car"),
			}, protocol, "quick,meteor").PerImage
		}
		want := perImage("a dog runs")
		for _, separator := range []string{"\n", "\r", "\r\n", "\u2028", " ||| "} {
			got := perImage("a dog" + separator + "runs")
			for id, scores := range want {
				if id == "1" && strings.Contains(separator, "|") {
					near(t, got[id], score.ROUGEL, map[score.Protocol]float64{score.COCO: 0.5545454545, score.NLTK: 0.75}[protocol], 1e-9)
					continue // To the Treebank, bars are three words.
				}
				for m, value := range scores {
					near(t, got[id], m, value, 1e-12)
				}
			}
		}
	}
}

func TestEmptyPredictionScoresZeroAndIsCounted(t *testing.T) {
	for _, protocol := range []score.Protocol{score.COCO, score.NLTK} {
		items := []score.Item{
			{ID: "empty", References: []string{"a dog runs"}, Objects: []string{"dog"}},
			{ID: "dots", Caption: " . ", References: []string{"a cat"}, Objects: []string{"cat"}},
			{ID: "right", Caption: "two cows", References: []string{"two cows"}, Objects: []string{"cow", "cow"}},
		}
		opts := options(t, protocol, "full")
		opts.Semantic = network{value: 0.9}
		got, err := score.Score(t.Context(), items, opts)
		if err != nil {
			t.Fatal(err)
		}
		skipWithoutMETEOR(t, got)
		for _, m := range opts.Metrics {
			near(t, got.PerImage["empty"], m, 0, 0)
			near(t, got.PerImage["dots"], m, 0, 0)
		}
		near(t, got.Scores, score.ROUGEL, 1.0/3, 1e-12)
		if got.Health.Empty != 2 || !strings.Contains(fmt.Sprint(got.Warnings), "2 of 3 captions are empty") {
			t.Errorf("%d empty, warnings %v", got.Health.Empty, got.Warnings)
		}
	}
}
