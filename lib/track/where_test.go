package track

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func someRuns() []*Run {
	cider := func(value float64) map[string]map[string]float64 {
		return map[string]map[string]float64{"val": {"cider": value}}
	}
	return []*Run{{
		ID: "a", Name: "small", Status: Finished, Tags: []string{"paper"}, Scores: cider(0.5), Created: time.Date(2025, 3, 2, 12, 0, 0, 0, time.Local),
		Config:  []byte(`{"name": "old", "max": 3, "decoder": {"name": "transformer", "layers": 2, "tied": true}, "splits": ["val"]}`),
		Metrics: map[string]Summary{"val/loss": {Best: 2.5, Count: 3}},
	}, {
		ID: "b", Name: `"quoted"`, Status: Running, Attempts: []Attempt{{Device: "cuda"}},
		Config:  []byte(`{"decoder": {"name": "lstm"}}`),
		Metrics: map[string]Summary{"val/loss": {Best: Number(math.NaN()), Count: 1}},
	}, {
		ID: "c", Name: "large", Status: Finished, Scores: cider(0.7), Config: []byte(`{"decoder": {"layers": 10, "tied": false}}`),
	}}
}

func ids(runs []*Run) (all string) {
	for _, run := range runs {
		all += run.ID
	}
	return all
}

func TestWhere(t *testing.T) {
	for expression, want := range map[string]string{
		``: "abc", `decoder.layers == 2`: "a", `config.decoder.layers >= 2`: "ac", `decoder.layers != 2`: "c", `decoder.layers in [1, 2]`: "a",
		`decoder.layers > 5 or decoder.name == "lstm"`: "bc", `not (decoder.layers > 5)`: "ab", `decoder.tied`: "a",
		`decoder.layers == nil`: "b", `(decoder.layers ?? 1) < 3`: "ab", `scores.val.cider > 0.6`: "c", `val.cider * 2 == 1`: "a",
		`"paper" in tags`: "a", `'paper' not in tags`: "bc", `len(tags) == 0 && status == "finished"`: "c", `"val" in splits`: "a",
		`metrics["val/loss"].best < 3`: "a", `metrics["val/loss"].count > 0`: "ab", `name matches "^(s|l)"`: "ac",
		`name == '"quoted"'`: "b", `config.name == "old"`: "a", `device == "cuda"`: "b", `max == 3`: "a",
		`created > "2025-03-02" and created < "2025-03-03"`: "a", `abs(val.cider - 0.69) < 0.02`: "c", `id == "z"`: "",
	} {
		runs, err := Where(someRuns(), expression)
		require.NoError(t, err, expression)
		require.Equal(t, want, ids(runs), expression)
	}
	require.Empty(t, must(Where(nil, "anything > 1")))
}

func TestAKeyWithASignInItGetsAHint(t *testing.T) {
	runs := []*Run{{ID: "a", Config: []byte(`{"drop-rate": 0.1, "net": {"batch-size": 8}}`), Metrics: map[string]Summary{"val/loss": {Count: 1}}}}
	for typed, right := range map[string]string{
		"drop-rate": `config["drop-rate"]`, "net.batch-size": `net["batch-size"]`, "metrics.val/loss.count": `metrics["val/loss"].count`,
	} {
		_, err := Where(runs, typed+" > 0")
		require.ErrorContains(t, err, "write it as "+right)
		require.Len(t, must(Where(runs, right+" > 0")), 1)
	}
}

func TestWhereSaysWhatIsWrong(t *testing.T) {
	for expression, want := range map[string]string{
		`decoder.layer > 1`:             "no run has decoder.layer; did you mean decoder.layers?",
		`id == "a" or decodr.tied`:      "did you mean decoder.tied?",
		`cider > 0.5`:                   "did you mean val.cider",
		`metrics.val.loss.best > 1`:     `did you mean metrics["val/loss"].best?`,
		`status == finished`:            `the text "finished" in quotes`,
		`status = "finished"`:           "write == to compare",
		`name > 3`:                      "invalid operation: string > int, for run a",
		`elapsed + 1`:                   "is not a condition",
		`name ==`:                       "unexpected token EOF",
		`name matches "("`:              "missing closing )",
		`3 in 1..1000000000`:            "cannot be used",
		`repeat(name, 1000) == ""`:      "cannot be used",
		`all(tags, true)`:               "cannot be used",
		strings.Repeat("not ", 1000000): "over the limit of 1000 characters",
	} {
		_, err := Where(someRuns(), expression)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "\n")
	}
}

func TestSortPutsThoseThatLackTheKeyLast(t *testing.T) {
	for key, want := range map[string]string{
		"": "abc", "decoder.layers": "acb", "-decoder.layers": "cab", "-scores.val.cider": "cab", "name": "bca", "-created": "abc",
		`-metrics["val/loss"].best`: "abc", "val.cider / decoder.layers": "cab", "decoder.tied": "cab",
	} {
		runs := someRuns()
		require.NoError(t, Sort(runs, key))
		require.Equal(t, want, ids(runs), key)
	}
	require.ErrorContains(t, Sort(someRuns(), "elapsd"), "did you mean elapsed")
}

func FuzzWhere(f *testing.F) {
	for _, seed := range []string{`not decoder.tied or tags[0] == "paper"`, `min(metrics["val/loss"].best, 1) ?? 2 > -max`, `1 < val.cider < 2`, `$env.id`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		runs := someRuns()
		if Sort(runs, expression) != nil {
			require.Equal(t, "abc", ids(runs))
		}
		matching, err := Where(runs, expression)
		if others, othersErr := Where(runs, "not ("+expression+"\n)"); err == nil && othersErr == nil {
			require.Len(t, append(matching, others...), len(runs))
		}
	})
}

func TestAFiltersErrorNamesThePlaceAndAFormThatWorks(t *testing.T) {
	for expression, want := range map[string]string{
		`layers=2`:             "at character 7, write == to compare (this works: decoder.layers == 2)",
		`layers=2,tied=true`:   "(this works: decoder.layers == 2 and decoder.tied == true)",
		`status == finished`:   `(this works: status == "finished")`,
		`not "paper" in tags`:  `at character 1, the operator does not take a value of that kind, for run a (this works: "paper" not in tags)`,
		`name and elapsed > 1`: "(a condition looks like this: ",
		`-name > 1`:            "at character 1",
		`"a" in elapsed`:       "at character 5",
		`name[1][2] == 3`:      "at character",
	} {
		_, err := Where(someRuns(), expression)
		require.ErrorContains(t, err, want)
		require.NotRegexp(t, `interface|reflect|runtime|panic`, err.Error())
	}
}
