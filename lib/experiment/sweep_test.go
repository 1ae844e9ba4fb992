package experiment

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func ExampleSweep_Trials() {
	e, _ := Load("demo-small")
	trials, _, _ := Sweep{Vary: []string{"decoder.layers=1..2", "train.learning_rate=1e-3,3e-3"}, Seeds: 2}.Trials(e)
	for _, trial := range trials[:5] {
		fmt.Println(trial.Name, trial.Seed, trial.Score.Splits)
	}
	// Output:
	// demo-small,layers=1,learning_rate=1e-3 1 [val]
	// demo-small,layers=1,learning_rate=3e-3 1 [val]
	// demo-small,layers=2,learning_rate=1e-3 1 [val]
	// demo-small,layers=2,learning_rate=3e-3 1 [val]
	// demo-small,layers=1,learning_rate=1e-3 2 [val]
}

func sweepTrials(t *testing.T, sweep Sweep) ([]Experiment, string) {
	t.Helper()
	trials, tag, err := sweep.Trials(Default())
	require.NoError(t, err)
	return trials, tag
}

func TestASweepsTrials(t *testing.T) {
	for want, sweep := range map[string]Sweep{
		"; ,layers=4; ,tied=false":                       {Vary: []string{"decoder.layers=2,4", "decoder.tied=false"}, OneAtATime: true},
		",warmup=0.1; ,warmup=0.2":                       {Vary: []string{" train.warmup = 0.1, 1e-1 ,0.2"}},
		",decoder=lstm; ,decoder=attention-lstm":         {Vary: []string{"decoder.name=lstm,attention-lstm"}},
		",hidden=8,decoder=lstm; ,hidden=9,decoder=lstm": {Vary: []string{"decoder.hidden=8..9", "decoder.name=lstm"}},
		",decoder.width=8,encoder.width=8":               {Vary: []string{"decoder.width=8", "encoder.width=8"}},
		",metrics=[bleu1,cider]; ,metrics=quick":         {Vary: []string{"score.metrics=[bleu1,cider],quick"}},
		",dir=../a; ,dir=../b":                           {Vary: []string{"data.dir=../a,../b"}},
		",resize=; ,resize=squash":                       {Vary: []string{"encoder.resize=,squash"}},
		"; ; ":                                           {Seeds: 3},
		",layers=1":                                      {Vary: []string{"decoder.layers=1"}, Random: 5},
	} {
		trials, tag := sweepTrials(t, sweep)
		var names []string
		for _, trial := range trials {
			names = append(names, strings.TrimPrefix(trial.Name, "experiment"))
			require.Equal(t, []string{tag}, trial.Tags)
		}
		require.Equal(t, want, strings.Join(names, "; "))
	}
}

func TestRandomDrawsAreEvenAndCanBeExtended(t *testing.T) {
	sweep := Sweep{Vary: []string{"train.learning_rate=log:1e-5..1e-1", "train.beta2=0.999..0.9999", "decoder.layers=1..4"}, Random: 400}
	trials, tag := sweepTrials(t, sweep)
	require.Len(t, trials, 400)
	low, layers, betas := 0, map[int]int{}, map[float64]bool{}
	for _, trial := range trials {
		require.True(t, 1e-5 <= trial.Train.LearningRate && trial.Train.LearningRate <= 1e-1)
		require.True(t, 0.999 <= trial.Train.Beta2 && trial.Train.Beta2 <= 0.9999)
		if trial.Train.LearningRate < 1e-3 {
			low++
		}
		layers[trial.Decoder.(Transformer).Layers]++
		betas[trial.Train.Beta2] = true
	}
	require.InDelta(t, 200, low, 30)
	require.InDeltaMapValues(t, map[int]int{1: 100, 2: 100, 3: 100, 4: 100}, layers, 30)
	require.Greater(t, len(betas), 100)

	sweep.Random, sweep.Seeds = 5, 2
	fewer, sameTag := sweepTrials(t, sweep)
	require.Equal(t, trials[:5], fewer[:5])
	require.Equal(t, tag, sameTag)
}

func TestASweepSaysWhatIsWrong(t *testing.T) {
	vary := func(texts ...string) Sweep { return Sweep{Vary: texts} }
	for want, sweep := range map[string]Sweep{
		"needs a setting to vary":                       {},
		"cannot be negative":                            {Seeds: -1},
		"random or one setting at a time, not both":     {Vary: []string{"seed=1"}, Random: 1, OneAtATime: true},
		"the seed's values or a number of seeds":        {Vary: []string{"seed=1,2"}, Seeds: 2},
		"has the form key=a,b":                          vary("decoder.layers"),
		"did you mean decoder.layers?":                  vary("decoder.layer=1,2"),
		"did you mean train.epochs?":                    vary("epochs=1..2"),
		"train.batch is 0, and must be at least 1":      vary("train.batch=1,0"),
		"trial with decoder.width=12 decoder.heads=8: ": vary("decoder.width=16,12", "decoder.heads=2,8"),
		"is varied twice":                               vary("seed=1", "seed=2"),
		"score.splits cannot be varied":                 vary("score.splits=test"),
		"only a random search can draw":                 vary("decoder.dropout=0..0.5"),
		"must start above 0":                            vary("train.warmup=log:0..1"),
		"up to a higher one":                            vary("seed=5..1"),
		"has the form log:1e-4..1e-2":                   vary("train.warmup=log:1e-4-1e-2"),
		"so must the ends of its range be":              vary("seed=1..2.5"),
		"is not a number, and so has no range":          vary("decoder.norm=1..2"),
		"1..1e12: the sweep is over the limit":          vary("seed=1..1e12"),
		"the sweep is over the limit of 10000 trials":   vary("seed=1..9000", "train.epochs=1..9000"),
		"over the limit":                                {Seeds: 1 << 62},
	} {
		_, _, err := sweep.Trials(Default())
		require.ErrorContains(t, err, want)
	}
}

func FuzzSweep(f *testing.F) {
	for _, seed := range []string{"seed=1..3", "train.warmup=log:1e-3..0.5", "score.metrics=[bleu1,cider],", "decoder.name=1..2", "train=1..2"} {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, vary string, random bool) {
		sweep := Sweep{Vary: []string{vary}}
		if random {
			sweep.Random = 1
		}
		trials, _, err := sweep.Trials(Default())
		require.Equal(t, err == nil, len(trials) > 0)
		for _, trial := range trials {
			require.NoError(t, trial.Validate())
		}
	})
}

func TestAValueInQuotesKeepsItsCommas(t *testing.T) {
	base, err := Load("smolvlm")
	require.NoError(t, err)
	trials, _, err := Sweep{Vary: []string{`model.prompt="Alt text, one sentence:", 'Say "hi", twice',"A ""b"", c",What's it?`}}.Trials(base)
	require.NoError(t, err)
	var prompts []string
	for _, trial := range trials {
		prompts = append(prompts, trial.Model.Prompt)
	}
	require.Equal(t, []string{"Alt text, one sentence:", `Say "hi", twice`, `A "b", c`, "What's it?"}, prompts)
	_, _, err = Sweep{Vary: []string{`model.prompt="Alt text, one sentence:`}}.Trials(base)
	require.ErrorContains(t, err, "starts with a quote")
}
