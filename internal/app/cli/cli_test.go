package cli

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/xlaplugin"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

type outcome struct {
	status         int
	stdout, stderr string
}

func caplab(args ...string) outcome {
	var stdout, stderr bytes.Buffer
	status := Main(args, &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// asJSON runs a command that must succeed, and print JSON and nothing else.
func asJSON[T any](t *testing.T, args ...string) (value T) {
	t.Helper()
	return printed[T](t, caplab(append(args, "--json", "--device", "cpu")...))
}

func printed[T any](t *testing.T, o outcome) (value T) {
	t.Helper()
	require.Zero(t, o.status, o.stderr)
	require.NoError(t, json.Unmarshal([]byte(o.stdout), &value), o.stdout)
	return value
}

func TestDemo(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("CAPLAB_RUNS", dir)
	runs := asJSON[[]*track.Run](t, "demo")
	require.Len(t, runs, 2)
	large := runs[1]
	require.GreaterOrEqual(t, large.Scores["test"]["object_f1"], 0.9)
	require.FileExists(t, filepath.Join(dir, "demo.html"))
	settings, err := results.Settings(large)
	require.NoError(t, err)

	t.Run("the mark is missed when the images are shuffled", func(t *testing.T) {
		scenes, err := dataset.Load(settings.Data)
		require.NoError(t, err)
		scenes.Images = scenes.Split(dataset.Test)
		images := scenes.Images
		rand.New(rand.NewPCG(1, 1)).Shuffle(len(images), func(i, j int) { images[i].Path, images[j].Path = images[j].Path, images[i].Path })
		shuffled := t.TempDir()
		require.NoError(t, scenes.Save(shuffled))
		f1 := asJSON[score.Result](t, "eval", "demo-large", "--data", shuffled).Scores[score.ObjectF1]
		t.Logf("object F1 is %.3f, and %.3f when shuffled", large.Scores["test"]["object_f1"], f1)
		require.Less(t, f1, 0.3)
	})

	t.Run("a second demo finds the runs, and shows their captions", func(t *testing.T) {
		o := caplab("demo", "--device", "cpu")
		require.Zero(t, o.status, o.stderr)
		require.Regexp(t, `demo-large +a \w+ (circle|square|triangle)`, o.stdout)
		require.Len(t, asJSON[[]*track.Run](t, "runs"), 2)
	})

	t.Run("training again compiles nothing, and takes the same steps", func(t *testing.T) {
		before, elsewhere := xlaplugin.Compiles(), t.TempDir()
		again := asJSON[track.Run](t, "train", "demo-small", "--data", settings.Data.Dir, "--runs", elsewhere)
		require.Equal(t, before, xlaplugin.Compiles())
		require.Equal(t, runs[0].Scores, again.Scores)
		require.Equal(t, losses(t, filepath.Join(dir, runs[0].ID)), losses(t, filepath.Join(elsewhere, again.ID)))
	})

	t.Run("caption names a bad file, and does the rest", func(t *testing.T) {
		photos := t.TempDir()
		require.NoError(t, dataset.DrawScenes(photos, 1, 77))
		truth, err := dataset.References(t.Context(), photos, "", "")
		require.NoError(t, err)
		testenv.Write(t, photos, "empty.jpg", "")
		o := caplab("caption", large.ID[:5], photos, "--json", "--attention", "--device", "cpu")
		require.Equal(t, 1, o.status)
		require.Contains(t, o.stderr, "empty.jpg: the file is empty")
		var all []captioned
		require.NoError(t, json.Unmarshal([]byte(o.stdout), &all))
		require.Equal(t, truth.Images[0].Captions[0], all[0].Caption)
		require.Len(t, all[0].Attention[0].Weights, settings.Encoder.Grid)
	})

	t.Run("compare tests the runs against each other", func(t *testing.T) {
		c := asJSON[results.Comparison](t, "compare", "demo-small", "demo-large")
		require.Empty(t, c.Warnings)
		require.Contains(t, c.Settings, track.Difference{Key: "decoder.layers", Values: []string{"1", "2"}})
		require.InDelta(t, large.Scores["test"]["cider"]-runs[0].Scores["test"]["cider"], c.Rows[1].Differences[score.CIDEr].Delta, 1e-9)
		require.Contains(t, caplab("compare", "demo-small", "demo-large", "--format", "csv").stdout, "decoder.layers,1,2")
	})

	t.Run("a run, and its Parquet table, are scored again", func(t *testing.T) {
		stored := asJSON[results.Evaluation](t, "score", "demo-large")
		table := filepath.Join(large.Dir, "evals", stored.Key, "predictions.parquet")
		require.Equal(t, stored.Scores, asJSON[score.Result](t, "score", table, "--refs", settings.Data.Dir, "--metrics", "quick").Scores)
		require.Contains(t, asJSON[score.Result](t, "score", "demo-large", "--protocol", "nltk").Signature, "protocol:nltk")
	})
}

func TestScoreGivesThePublishedFigures(t *testing.T) {
	flickr := testenv.Shared(t, "data/flickr8k")
	a, b := testenv.Shared(t, "golden/flickr8k-test-a.predictions.json"), testenv.Shared(t, "golden/flickr8k-test-b.predictions.json")
	for golden, args := range map[string][]string{
		"flickr8k-test-a": {a, "--refs", flickr},
		"flickr8k-test-b": {b, "--refs", filepath.Join(flickr, "Flickr8k.token.txt")},
		"voc-val":         {testenv.Shared(t, "golden/voc-val.predictions.json"), "--refs", testenv.Shared(t, "golden/voc.captions.json"), "--protocol", "nltk"},
	} {
		var want struct {
			Corpus map[score.Metric]float64 `json:"corpus"`
		}
		require.NoError(t, fileio.ParseJSONFile(testenv.Shared(t, "golden/"+golden+".scores.json"), &want))
		got := asJSON[score.Result](t, append([]string{"score"}, args...)...)
		for metric, value := range want.Corpus {
			require.InDelta(t, value, got.Scores[metric], 1e-6, "%s of %s", metric, golden)
		}
	}
	c := asJSON[results.Comparison](t, "compare", a, b, "--refs", flickr, "--human", "--metrics", "quick")
	require.Empty(t, c.Warnings, "a test split does not lack the training images")
	require.Less(t, c.Rows[1].Differences[score.CIDEr].P, 0.01)
	require.InDelta(t, 0.820, c.Rows[2].Scores[score.CIDEr], 5e-4)
}

func TestScoreReportsWhatDoesNotMatchOrCannotBeFetched(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("CAPLAB_CACHE", testenv.Write(t, dir, "not a folder", ""))
	refs := testenv.Write(t, dir, "refs.csv", "a.jpg,a dog runs\nb.jpg,two cows\nc.jpg,a cat\n")
	predictions := testenv.Write(t, dir, "mine.csv", "image_id,caption\nval/a,a dog runs\nb,two cows\nb.jpg,again\nz,extra\n")
	got := asJSON[struct {
		score.Result
		Unmatched score.Unmatched `json:"unmatched"`
	}](t, "score", predictions, "--refs", refs, "--metrics", "full")
	require.Equal(t, score.Unmatched{Missing: []string{"c.jpg"}, Extra: []string{"z"}, Duplicate: []string{"b.jpg"}}, got.Unmatched)
	require.InDelta(t, 1, got.Scores[score.BLEU1], 1e-6)
	require.Contains(t, got.Absent[score.METEOR], "CAPLAB_CACHE")
	require.Contains(t, got.Absent[score.BERTScoreF1], "CAPLAB_CACHE")
}

func TestDataWritesWhatItReadsBack(t *testing.T) {
	dir, out := t.TempDir(), t.TempDir()
	testenv.Write(t, dir, "captions.txt", "a.jpg,a dog\na.jpg,a pup\nb.jpg,a cat\nc.jpg,a cow\nlost.jpg,a hen\n")
	for i, name := range []string{"a.jpg", "b.jpg", "c.jpg"} {
		testenv.Write(t, dir, "Images/"+name, testenv.PNG(t, i))
	}
	first := asJSON[survey](t, "data", dir, "--out", out)
	require.Equal(t, []int{3, 4, 1}, []int{first.Images, first.Captions, len(first.Skipped)})
	require.Contains(t, first.Warnings[0], "training would stop")
	require.FileExists(t, filepath.Join(out, "vocabulary.json"))
	first.Format, first.Skipped, first.Warnings = "metadata", []dataset.Skip{}, nil
	require.Equal(t, first, asJSON[survey](t, "data", out))
	require.Contains(t, caplab("data", dir, "--out", dir).stderr, "is the folder that is being read")
}

func TestEmbedWritesFeaturesThatTrainingReads(t *testing.T) {
	dir := t.TempDir()
	out := filepath.Join(dir, "features.npy")
	testenv.Write(t, dir, "a.png", testenv.PNG(t, 1))
	testenv.Write(t, dir, "b.png", testenv.PNG(t, 2))
	all := asJSON[[]embedded](t, "embed", testenv.Shared(t, "golden/encoders/tiny-clip"), dir, "--out", out)
	features, err := vision.OpenPrecomputed(t.Context(), out)
	require.NoError(t, err)
	rows, err := features.Rows([]string{"b.png"})
	require.NoError(t, err)
	values, err := rows.Floats(0)
	require.NoError(t, err)
	require.Len(t, values, 16)
	require.Equal(t, all[1].Pooled, values)
}

func TestRunsWarnsOfScoresThatAreNotComparable(t *testing.T) {
	t.Setenv("CAPLAB_RUNS", t.TempDir())
	for i, signature := range []string{"protocol:coco", "protocol:coco|meteor:1.5", "protocol:nltk"} {
		w, err := track.Open("").Create(track.Spec{Name: "run"})
		require.NoError(t, err)
		w.SetScores("val", signature, map[string]float64{"bleu4": 0.25})
		_, err = w.Close(track.Finished, nil)
		require.NoError(t, err)
		o := caplab("runs")
		require.Equal(t, i+1, strings.Count(o.stdout, "0.250"))
		require.Equal(t, i == 2, strings.Contains(o.stderr, "not all runs were scored alike"))
	}
}

func TestDoctor(t *testing.T) {
	t.Setenv("CAPLAB_RUNS", t.TempDir())
	o := caplab("doctor", "--device", "cpu")
	require.Contains(t, o.stdout, "cpu: asked for")
	require.Regexp(t, `ok +plugin`, o.stdout)

	testenv.Write(t, os.Getenv("CAPLAB_RUNS"), "torn/run.json", "{")
	o = caplab("doctor", "--device", "tpu")
	require.Equal(t, 1, o.status)
	require.Regexp(t, `FAULT +device +device "tpu" is not cpu, cuda`, o.stdout)
	require.Regexp(t, `FAULT +runs .*torn/run.json is damaged`, o.stdout)
}

func TestEveryCommandsHelpHasAnExample(t *testing.T) {
	for commands := new(app).root().Commands(); len(commands) > 0; commands = append(commands[1:], commands[0].Commands()...) {
		path := commands[0].CommandPath()
		_, examples, _ := strings.Cut(caplab(append(strings.Fields(path)[1:], "--help")...).stdout, "Examples:")
		require.Contains(t, examples, path)
	}
}

func TestMistakesGetOneLine(t *testing.T) {
	t.Setenv("CAPLAB_RUNS", t.TempDir())
	t.Chdir(t.TempDir())
	testenv.Write(t, ".", "p.json", `{"a": "b"}`)
	for command, want := range map[string]string{
		"train":                                      "usage: caplab train EXPERIMENT",
		"trian voc":                                  "the nearest is train",
		"runs shw voc":                               "the nearest is show, and caplab runs --help",
		"train flickr8":                              "the nearest recipe is flickr8k",
		"train voc --set epochs=3":                   "did you mean train.epochs?",
		"train voc --data p.json --device gpu":       `device "gpu" is not cpu, cuda`,
		"train voc":                                  "data/voc2012; get PASCAL VOC 2012",
		"caption nothing p.json":                     `no run "nothing"`,
		"score p.json":                               "pass --refs",
		"score p.json --refs absent":                 "there is no data at absent",
		"score q.json --refs p.json":                 "there is no file q.json",
		"score p.json --refs p.json --metrics blue":  "bleu",
		"score p.json --refs p.json --protocol java": "java",
		"compare p.json --format html":               "should be text, markdown, latex or csv",
		"embed conv p.json":                          "pretrained encoder",
		"runs --srot":                                "caplab runs --help lists the flags",
		"pack nothing":                               `no run "nothing"`,
		"bench lsmt":                                 "choose from transformer",
		"bench small --precision half":               "should be float32 or bfloat16",
		"lab --checkout .":                           "is not a checkout of caplab",
		"report":                                     "there are no runs",
	} {
		o := caplab(strings.Fields(command)...)
		require.Equal(t, outcome{1, "", o.stderr}, o, command)
		require.Contains(t, o.stderr, want, command)
		require.Equal(t, 1, strings.Count(o.stderr, "\n"), o.stderr)
	}
}
