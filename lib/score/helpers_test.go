package score_test

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/score"
)

func readShared(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(testenv.Shared(t, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func sharedJSON[T any](t testing.TB, name string) (value T) {
	t.Helper()
	if err := json.Unmarshal(readShared(t, name), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func flickrReferences(t testing.TB) map[string][]string {
	t.Helper()
	references := make(map[string][]string)
	for line := range strings.Lines(string(readShared(t, "data/flickr8k/Flickr8k.token.txt"))) {
		key, caption, _ := strings.Cut(strings.TrimSpace(line), "\t")
		id, _, _ := strings.Cut(key, "#")
		references[id] = append(references[id], caption)
	}
	return references
}

// flickrItems pairs a golden set of predictions, "a" or "b", with its references.
func flickrItems(t testing.TB, set string) []score.Item {
	t.Helper()
	references := flickrReferences(t)
	type record struct {
		ID      string `json:"image_id"`
		Caption string `json:"caption"`
	}
	var items []score.Item
	for _, p := range sharedJSON[[]record](t, "golden/flickr8k-test-"+set+".predictions.json") {
		items = append(items, score.Item{ID: p.ID, Caption: p.Caption, References: references[p.ID]})
	}
	return items
}

// mustScore skips the test if METEOR is wanted and its data cannot be fetched.
func mustScore(t testing.TB, items []score.Item, protocol score.Protocol, metrics string) *score.Result {
	t.Helper()
	result, err := score.Score(t.Context(), items, options(t, protocol, metrics))
	if err != nil {
		t.Fatal(err)
	}
	skipWithoutMETEOR(t, result)
	return result
}

func skipWithoutMETEOR(t testing.TB, result *score.Result) {
	t.Helper()
	reason, absent := result.Absent[score.METEOR]
	if absent && strings.HasPrefix(reason, "fetching") {
		testenv.Lacks(t, "METEOR's data: "+reason)
	} else if absent {
		t.Fatal("METEOR is absent:", reason)
	}
}

func options(t testing.TB, protocol score.Protocol, metrics string) score.Options {
	t.Helper()
	parsed, err := score.ParseMetrics(metrics)
	if err != nil {
		t.Fatal(err)
	}
	return score.Options{Protocol: protocol, Metrics: parsed}
}

func item(id, caption string, references ...string) score.Item {
	return score.Item{ID: id, Caption: caption, References: references}
}

// near checks that a metric is present, and within tolerance of want.
func near(t testing.TB, scores map[score.Metric]float64, m score.Metric, want, tolerance float64) {
	t.Helper()
	if got, ok := scores[m]; !ok || !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.9f (present: %v), want %.9f ± %g", m, got, ok, want, tolerance)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error %v, want one that says %q", err, part)
		}
	}
}
