package score_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/caplab/caplab/lib/score"
)

// coinFlips gives captions that are wholly right with a chance, or wholly wrong.
func coinFlips(t *testing.T, n int, chance float64, seed uint64) *score.Result {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 1))
	items := make([]score.Item, n)
	for i := range items {
		items[i] = item(fmt.Sprint(i), "tails", "heads")
		if random.Float64() < chance {
			items[i].Caption = "heads"
		}
	}
	return mustScore(t, items, score.COCO, "rouge_l")
}

func mustPair(t *testing.T, a, b *score.Result, bootstrap score.Bootstrap) *score.Comparison {
	t.Helper()
	c, err := score.Paired(a, b, bootstrap)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestIntervalOfAProportionIsTheTextbookOne(t *testing.T) {
	const n = 1000
	result := coinFlips(t, n, 0.4, 1)
	p := result.Scores[score.ROUGEL]
	margin := 1.96 * math.Sqrt(p*(1-p)/n)
	got := result.Intervals(score.Bootstrap{Samples: 4000})[score.ROUGEL]
	if math.Abs(got.Low-(p-margin)) > 0.002 || math.Abs(got.High-(p+margin)) > 0.002 {
		t.Errorf("got %v, want %.4f ± %.4f", got, p, margin)
	}
	if got := coinFlips(t, 1, 1, 1).Intervals(score.Bootstrap{}); len(got) > 0 {
		t.Errorf("one image has intervals %v", got)
	}
}

func TestABaselineIsTheSameAfterOtherTests(t *testing.T) {
	a, bootstrap := coinFlips(t, 60, 0.5, 1), score.Bootstrap{Samples: 100}
	base := score.NewBaseline(a, bootstrap)
	for seed, images := range []int{60, 40, 60, 80} {
		b := coinFlips(t, images, 0.6, uint64(2+seed))
		got, err := base.Test(b)
		if want := mustPair(t, a, b, bootstrap); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("with %d images: got %v and %v, want %v", images, got, err, want)
		}
	}
}

func TestPairedRarelyFindsWhatIsNotThere(t *testing.T) {
	const trials = 200
	alarms := 0
	for seed := range uint64(trials) {
		c := mustPair(t, coinFlips(t, 100, 0.5, 2*seed), coinFlips(t, 100, 0.5, 2*seed+1), score.Bootstrap{Samples: 200, Seed: seed})
		if c.Differences[score.ROUGEL].P < 0.05 {
			alarms++
		}
	}
	if alarms < 3 || alarms > 20 {
		t.Errorf("%d of %d trials have p < 0.05, want about 10", alarms, trials)
	}
}

func TestPairedSeesASmallSteadyGain(t *testing.T) {
	// With one seed, the second is right wherever the first is.
	a, b := coinFlips(t, 500, 0.50, 1), coinFlips(t, 500, 0.54, 1)
	if a.Intervals(score.Bootstrap{})[score.ROUGEL].High < b.Intervals(score.Bootstrap{})[score.ROUGEL].Low {
		t.Fatal("the intervals should overlap, or pairing is not what is tested")
	}
	c := mustPair(t, a, b, score.Bootstrap{})
	if d := c.Differences[score.ROUGEL]; d.P > 0.01 || d.Interval.Low <= 0 || d.Delta != b.Scores[score.ROUGEL]-a.Scores[score.ROUGEL] || len(c.Warnings) > 0 {
		t.Errorf("got %+v", c)
	}
	if d := mustPair(t, a, a, score.Bootstrap{}).Differences[score.ROUGEL]; d.P != 1 || d.Delta != 0 {
		t.Errorf("against itself: %+v", d)
	}
}

func TestPairedWarnsAndRefuses(t *testing.T) {
	c := mustPair(t, coinFlips(t, 30, 0.5, 1), coinFlips(t, 20, 0.5, 1), score.Bootstrap{})
	if c.Images != 20 || c.Differences[score.ROUGEL].Delta != 0 || !strings.Contains(fmt.Sprint(c.Warnings), "different images (30 and 20)") {
		t.Errorf("different images: %+v", c)
	}
	quick := mustScore(t, pair, score.COCO, "quick")
	c = mustPair(t, quick, mustScore(t, pair, score.NLTK, "quick"), score.Bootstrap{})
	if !strings.Contains(fmt.Sprint(c.Warnings), "coco against nltk") {
		t.Errorf("different protocols: %+v", c)
	}
	c = mustPair(t, quick, withNetwork(t, "bleu4,bertscore_p", network{}), score.Bootstrap{})
	if _, ok := c.Differences[score.BLEU4]; !ok || len(c.Differences) != 1 || len(c.Warnings) > 0 {
		t.Errorf("different metrics: %+v", c)
	}
	_, err := score.Paired(quick, &score.Result{}, score.Bootstrap{})
	wantError(t, err, "per-image statistics")
	_, err = score.Paired(quick, mustScore(t, pair[:1], score.COCO, "bleu1"), score.Bootstrap{})
	wantError(t, err, "share 1")
}

func TestStoredResultGivesTheSameIntervals(t *testing.T) {
	result := mustScore(t, flickrItems(t, "a")[:200], score.COCO, "quick,meteor")
	encoded, err := json.Marshal(result)
	if err != nil {
		t.Fatal(err)
	}
	var table bytes.Buffer
	if err := parquet.Write(&table, result.Statistics); err != nil {
		t.Fatal(err)
	}
	var stored score.Result
	if err := json.Unmarshal(encoded, &stored); err != nil {
		t.Fatal(err)
	}
	if stored.Statistics, err = parquet.Read[score.Statistic](bytes.NewReader(table.Bytes()), int64(table.Len())); err != nil {
		t.Fatal(err)
	}
	slices.Reverse(stored.Statistics)

	want := result.Intervals(score.Bootstrap{Seed: 7})
	if got := stored.Intervals(score.Bootstrap{Seed: 7}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if maps.Equal(result.Intervals(score.Bootstrap{Seed: 8}), want) {
		t.Error("the seed has no effect")
	}
	for m, value := range result.Scores {
		if !(want[m].Low < value && value < want[m].High) {
			t.Errorf("%s = %v is outside %v", m, value, want[m])
		}
	}
}
