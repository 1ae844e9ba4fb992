package score_test

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/score"
)

// network stands in for BERTScore's, and gives every caption one value.
type network struct {
	name  string
	value float64
	err   error
}

func (n network) Signature() string   { return n.name }
func (n network) Baseline() score.PRF { return score.PRF{P: 0.5, R: 0.6, F1: 0.75} }
func (n network) Compare(_ context.Context, items []score.Item) ([]score.PRF, error) {
	return slices.Repeat([]score.PRF{{P: n.value, R: n.value, F1: n.value}}, len(items)), n.err
}

var pair = []score.Item{item("1", "a dog runs", "a dog runs fast"), item("2", "two cows", "two cows graze")}

func TestParseMetrics(t *testing.T) {
	got, err := score.ParseMetrics(" CIDEr, bleu4,cider,")
	if err != nil || !slices.Equal(got, []score.Metric{score.BLEU4, score.CIDEr}) {
		t.Errorf("got %v, %v", got, err)
	}
	if quick := options(t, "", "quick").Metrics; slices.Contains(quick, score.METEOR) || slices.ContainsFunc(quick, score.Metric.IsSemantic) {
		t.Errorf("quick would download: %v", quick)
	}
	if full := options(t, "", "bleu1,full").Metrics; len(full) != len(score.Metrics())-1 || slices.Contains(full, score.SigLIPScore) {
		t.Errorf("full is %v", full)
	}
	for list, want := range map[string]string{"blue4": `"bleu4"`, "rouge": `"rouge_l"`, "quik": `"quick"`, ",": "no metric"} {
		_, err := score.ParseMetrics(list)
		wantError(t, err, want)
	}
}

func TestDefaultMetrics(t *testing.T) {
	for protocol, want := range map[score.Protocol][]score.Metric{
		"":         {score.BLEU1, score.BLEU2, score.BLEU3, score.BLEU4, score.CIDEr, score.METEOR, score.ROUGEL},
		score.NLTK: {score.BLEU1, score.BLEU2, score.BLEU3, score.BLEU4, score.METEOR, score.ROUGEL},
	} {
		result, err := score.Score(t.Context(), pair, score.Options{Protocol: protocol})
		if err != nil {
			t.Fatal(err)
		}
		skipWithoutMETEOR(t, result)
		if got := slices.Sorted(maps.Keys(result.Scores)); !slices.Equal(got, want) || len(result.Warnings) > 0 {
			t.Errorf("protocol %q computes %v, and warns %v", protocol, got, result.Warnings)
		}
	}
}

func TestCIDErIsTheSameUnderBothProtocols(t *testing.T) {
	items := []score.Item{item("1", "a man's t-shirt", "a man in a t-shirt"), pair[1]}
	want := mustScore(t, items, score.COCO, "cider").Scores[score.CIDEr]
	near(t, mustScore(t, items, score.NLTK, "cider").Scores, score.CIDEr, want, 0)
}

func TestRefusals(t *testing.T) {
	for want, c := range map[string]struct {
		items []score.Item
		opts  score.Options
	}{
		"no captions":                 {},
		`unknown protocol "cocoa"`:    {pair, score.Options{Protocol: "cocoa"}},
		`did you mean "cider"`:        {pair, score.Options{Metrics: []score.Metric{"cidre"}}},
		`"1" appears twice`:           {items: []score.Item{pair[0], pair[0]}},
		`"x" has no reference`:        {items: []score.Item{item("x", "a dog")}},
		"501 words; the limit is 500": {items: []score.Item{item("x", strings.Repeat("a ", 501), "a")}},
		"bytes; the limit is 4000":    {items: []score.Item{item("x", "a", strings.Repeat("a", 1<<20))}},
	} {
		_, err := score.Score(t.Context(), c.items, c.opts)
		wantError(t, err, want)
	}
}

// Every word can match every other, which is the most work that the limit allows.
func TestLongestCaptionsAlign(t *testing.T) {
	items := []score.Item{item("1", strings.Repeat("a ", 500), strings.Repeat("a ", 499))}
	got := mustScore(t, items, score.COCO, "meteor,rouge_l").Scores
	precision := 499.0 / 500
	near(t, got, score.METEOR, precision/(0.85*precision+0.15)*(1-0.6*math.Pow(1.0/499, 0.2)), 1e-9)
	near(t, got, score.ROUGEL, 2.44*precision/(1+1.44*precision), 1e-9)
}

func TestCancellationIsAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := score.Score(ctx, pair, options(t, score.COCO, "quick")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestUnavailableDataCostsOnlyItsMetric(t *testing.T) {
	t.Setenv(cache.Env, testenv.Write(t, t.TempDir(), "not-a-folder", ""))
	for _, protocol := range []score.Protocol{score.COCO, score.NLTK} {
		got, err := score.Score(t.Context(), pair, score.Options{Protocol: protocol})
		if err != nil {
			t.Fatal(err)
		}
		if _, ok := got.Scores[score.METEOR]; ok || !strings.Contains(got.Absent[score.METEOR], "not-a-folder") {
			t.Errorf("scores %v, absent %v", got.Scores, got.Absent)
		}
		if got.Scores[score.ROUGEL] == 0 || len(got.Warnings) != 1 {
			t.Errorf("scores %v, warnings %v", got.Scores, got.Warnings)
		}
	}
}

func withNetwork(t *testing.T, metrics string, n score.Semantic) *score.Result {
	t.Helper()
	opts := options(t, score.COCO, metrics)
	opts.Semantic = n
	result, err := score.Score(t.Context(), pair, opts)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestBERTScoreIsRescaled(t *testing.T) {
	got := withNetwork(t, "bertscore_f1,bertscore_p_rescaled,bertscore_r_rescaled,bertscore_f1_rescaled", network{value: 0.9}).Scores
	want := map[score.Metric]float64{score.BERTScoreF1: 0.9, score.BERTScorePRescaled: 0.8, score.BERTScoreRRescaled: 0.75, score.BERTScoreF1Rescaled: 0.6}
	for m, value := range want {
		near(t, got, m, value, 1e-12)
	}
	if len(got) != len(want) {
		t.Errorf("got metrics that were not asked for: %v", got)
	}
}

func TestFailingNetworkCostsOnlyBERTScore(t *testing.T) {
	for reason, n := range map[string]score.Semantic{
		"needs a network": nil,
		"no weights":      network{err: errors.New("no weights")},
		"NaN":             network{value: math.NaN()},
	} {
		got := withNetwork(t, "bleu1,bertscore_f1", n)
		if !strings.Contains(got.Absent[score.BERTScoreF1], reason) || len(got.Scores) != 1 {
			t.Errorf("%s: scores %v, absent %v", reason, got.Scores, got.Absent)
		}
		if _, err := json.Marshal(got); err != nil {
			t.Error(err)
		}
	}
}

func TestSignatures(t *testing.T) {
	sign := func(items []score.Item, protocol score.Protocol) string {
		return mustScore(t, items, protocol, "bleu4").Signature
	}
	base := sign(pair, score.COCO)
	bert := withNetwork(t, "cider,bertscore_f1", network{name: "a|b"}).Signature
	for _, same := range []string{
		sign([]score.Item{pair[1], pair[0]}, score.COCO),
		sign([]score.Item{item("1.jpg", "other words", pair[0].References...), pair[1]}, score.COCO),
		bert,
	} {
		if err := score.CheckComparable(base, same); err != nil {
			t.Error(err)
		}
	}
	wantError(t, score.CheckComparable(base, sign(pair, score.NLTK)), "protocol (coco against nltk)")
	wantError(t, score.CheckComparable(base, sign(pair[:1], score.COCO)), "images (2 against 1)")
	wantError(t, score.CheckComparable(base, sign([]score.Item{item("1", "a dog", "a cat"), pair[1]}, score.COCO)), "data (")
	wantError(t, score.CheckComparable(bert, withNetwork(t, "bertscore_p", network{name: "a|c"}).Signature), "bertscore (")
	wantError(t, score.CheckComparable(base, ""), "may not be comparable")
}

func TestHealth(t *testing.T) {
	var items []score.Item
	for i, caption := range []string{"A dog runs.", "a dog runs", "a dog with a", "a red red car", "in a hat and in a hat", "", "a cat walks by", "two cats"} {
		items = append(items, item(string(rune('a'+i)), caption, "one two", "one two three"))
	}
	opts := options(t, score.COCO, "bleu1")
	opts.Training = []string{"A dog runs .", "a dog runs", "", "two cats sleep"}
	result, err := score.Score(t.Context(), items, opts)
	if err != nil {
		t.Fatal(err)
	}
	got := result.Health
	if got.Copied == nil || *got.Copied != 0.25 {
		t.Errorf("copied is %v, want a quarter", got.Copied)
	}
	got.Copied = nil
	want := score.Health{Captions: 8, Empty: 1, MeanLength: 27.0 / 8, ReferenceLength: 2.5, Vocabulary: 14, Distinct: 7.0 / 8, Repeated: 0.25, Dangling: 0.125}
	if got != want {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if mustScore(t, items, score.COCO, "bleu1").Health.Copied != nil {
		t.Error("copied is set without training captions")
	}
}
