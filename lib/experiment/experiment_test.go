package experiment

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
)

func Example() {
	e, err := Load("flickr8k", "train.epochs=3")
	fmt.Println(e.Train.Epochs, err)
	fmt.Println(e.Set("train.epoch=4"))
	// Output:
	// 3 <nil>
	// train.epoch=4: unknown key train.epoch; did you mean train.epochs?
}

func TestEveryRecipeLoadsAndSurvivesStorage(t *testing.T) {
	for _, name := range Recipes() {
		e, err := Load(name)
		require.NoError(t, err)
		require.Equal(t, name, e.Name)
		require.NotEmpty(t, e.Data.Source, name)
		require.Equal(t, "data", filepath.Base(filepath.Dir(e.Data.Dir)), name)

		stored, err := json.Marshal(e)
		require.NoError(t, err)
		var back Experiment
		require.NoError(t, json.Unmarshal(stored, &back))
		require.Equal(t, e, back)
		back, err = Load(testenv.Write(t, t.TempDir(), "stored.json", stored))
		require.NoError(t, err)
		require.Equal(t, e, back, "a run's settings are an experiment file")
	}
}

func TestExtendsAndOverrides(t *testing.T) {
	root := t.TempDir()
	testenv.Write(t, root, "go.mod", "")
	testenv.Write(t, root, "mine/base.yaml", "extends: voc\nname: base\ntags: [a, b]\ntrain: {epochs: 3, batch: 7}\ndata: {dir: data/mine}\n")
	testenv.Write(t, root, "mine/child.yaml", "extends: base.yaml\ntrain:\n  epochs: 4\ndecoder:\n  hidden: 9\n  name: lstm\nsearch:\n")
	t.Chdir(filepath.Join(root, "mine"))
	e, err := Load("child.yaml", "train.batch=8", "data.captions=c.csv", "score.metrics=[quick, meteor]")
	require.NoError(t, err)
	require.Equal(t, "child", e.Name)
	require.Equal(t, []string{"a", "b"}, e.Tags)
	require.Equal(t, []int{4, 8}, []int{e.Train.Epochs, e.Train.Batch})
	require.Equal(t, Score{Protocol: "nltk", Metrics: []string{"quick", "meteor"}, Splits: []string{"val"}}, e.Score)
	require.Equal(t, LSTM{Embedding: 256, Hidden: 9}, e.Decoder)
	require.Equal(t, filepath.Join(root, "data/mine"), e.Data.Dir)
	require.Equal(t, filepath.Join(root, "mine/c.csv"), e.Data.Captions)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, content := range []string{
		"train:\n  epochs: 10\n  learning_rate: 0.001\n  keep_epochs: true\n",
		"\ufefftrain:\r\n    epochs: 10 # more\r\n    learning_rate: 1e-3\r\n    keep_epochs: yes\r\n",
		"---\ntrain: {epochs: '10', learning_rate: \"1E-3\", keep_epochs: True}\n---\n",
		"train.epochs: 010\ntrain.learning_rate: .001\ntrain.keep_epochs: on",
		`{"train": {"epochs": 10.0, "learning_rate": 0.001, "keep_epochs": true}}`,
	} {
		e, err := Load(testenv.Write(t, t.TempDir(), "e.yaml", content))
		require.NoError(t, err, content)
		want := Default().Train
		want.Epochs, want.LearningRate, want.KeepEpochs = 10, 0.001, true
		require.Equal(t, want, e.Train, content)
	}
}

func TestMistakesAreRefusedWithTheirLine(t *testing.T) {
	for content, want := range map[string]string{
		"seed: 1\ntrain:\n  learnig_rate: 1":   "e.yaml:3: unknown key train.learnig_rate; did you mean train.learning_rate?",
		"epochs: 3":                            "e.yaml:1: unknown key epochs; did you mean train.epochs?",
		"decoder:\n  name: lstm\n  width: 8":   "e.yaml:3: unknown key decoder.width",
		"decoder:\n  name: transfomer":         `e.yaml:2: this program has no decoder named "transfomer", only attention-lstm, lstm, transformer; if it is your own`,
		"\ntrain:\n  batch: 0":                 "e.yaml:3: train.batch is 0, and must be at least 1",
		"train:\n  epochs: 2.5":                `e.yaml:2: train.epochs is "2.5", and must be a whole number`,
		"train:\n  epochs:":                    `e.yaml:2: train.epochs is "", and must be a whole number`,
		"train:\n  learning_rate: 0,001":       `e.yaml:2: train.learning_rate is "0,001", and must be a number`,
		"train:\n  learning_rate: nan":         "must be a number",
		"train:\n  keep_epochs: maybe":         "must be true or false",
		"train:\n  schedule: cosin":            "e.yaml:2: train.schedule is \"cosin\", and must be one of cosine, linear, constant; did you mean cosine?",
		"decoder:\n  dropout: 1":               "e.yaml:2: decoder.dropout is 1, and must be below 1",
		"decoder:\n  heads: 7":                 "e.yaml:2: decoder.width (256) must be a multiple of decoder.heads (7)",
		"seed: -1":                             "e.yaml:1: seed is \"-1\"",
		"score:\n  metrics: [blue4]":           "e.yaml:2: score.metrics cannot be used",
		"score:\n  splits: [dev]":              "e.yaml:2: score.splits is \"dev\"",
		"train: 3":                             "e.yaml:1: train is a section",
		"train:\n  epochs: 1\ntrain.epochs: 2": "e.yaml:3: train.epochs was already set at",
		"train:\n\tepochs: 1":                  "e.yaml:2: a tab or a no-break space",
		"seed:\u00a01\ntrain:\n  epochs: 1":    "e.yaml:1: a tab or a no-break space",
		"# nothing yet\n":                      "e.yaml holds no settings",
		"- seed: 1":                            "e.yaml:1: expected settings",
		"seed: 1\n---\nseed: 2":                "e.yaml:3: a file holds one experiment",
		"extends: e.yaml":                      "e.yaml extends itself",
		"\nextends: flikr8k":                   `e.yaml:2: "flikr8k" is neither a file nor a recipe; the nearest recipe is flickr8k`,
		"train: &a\n  epochs: *a":              "train.epochs takes a single value",
		strings.Repeat("#", maxFileSize+1):     "over the limit of 1 MiB",
	} {
		_, err := Load(testenv.Write(t, t.TempDir(), "e.yaml", content))
		require.ErrorContains(t, err, want)
	}
	e := Default()
	require.Error(t, e.Set("decoder.width=64", "train.batch=0"))
	require.Equal(t, Default(), e)
}

func TestDigestCoversTrainingAlone(t *testing.T) {
	digest := func(overrides ...string) string {
		e := Default()
		require.NoError(t, e.Set(overrides...))
		sum, err := e.Digest()
		require.NoError(t, err)
		return sum
	}
	for _, neutral := range []string{"name=x", "tags=x", "data.dir=x", "search.beam=5", "score.protocol=nltk", "train.checkpoint_seconds=1", "encoder.size=99"} {
		require.Equal(t, digest(), digest(neutral), neutral)
	}
	for _, shaping := range []string{"seed=0", "train.epochs=1", "decoder.dropout=0", "decoder.name=lstm", "encoder.grid=0", "data.min_count=2"} {
		require.NotEqual(t, digest(), digest(shaping), shaping)
	}
}

func TestAnUnknownDecoderIsKeptAsStored(t *testing.T) {
	var e Experiment
	require.NoError(t, json.Unmarshal([]byte(`{"decoder": {"name": "mine", "depth": 3}}`), &e))
	require.Equal(t, "mine", e.Decoder.Name())
	stored, err := json.Marshal(e)
	require.NoError(t, err)
	require.Contains(t, string(stored), `"decoder":{"depth":3,"name":"mine"}`)
}

func TestTheManualListsEverySetting(t *testing.T) {
	manual, err := os.ReadFile("../../docs/experiments.md")
	require.NoError(t, err)
	for _, options := range decoders.defaults {
		e := Experiment{Decoder: options}
		require.NoError(t, e.edit(func(fields []field) error {
			for _, f := range fields {
				require.Contains(t, string(manual), "`"+f.key+"`")
			}
			return nil
		}))
	}
}

func FuzzFile(f *testing.F) {
	f.Add("train: {epochs: 3}\ndecoder: {name: lstm}\ntags: [a]")
	f.Add("a: &a {b: *a}\ntrain: *a")
	f.Fuzz(func(t *testing.T, content string) {
		layer, err := parseFile("e.yaml", content)
		if e := Default(); err == nil && e.apply([][]assignment{layer}) == nil {
			_, err := json.Marshal(e)
			require.NoError(t, err)
		}
	})
}
