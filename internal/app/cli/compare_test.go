package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/runtest"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

func predictionsFile(t *testing.T, name string, items []score.Item) string {
	captions := map[string]string{}
	for _, item := range items {
		captions[item.ID] = item.Caption
	}
	content, err := json.Marshal(captions)
	require.NoError(t, err)
	return testenv.Write(t, t.TempDir(), name, content)
}

func TestATableHasOneSplitAndOneSetOfImages(t *testing.T) {
	b := runtest.New(t)
	t.Setenv("CAPLAB_RUNS", b.Store.Dir())
	run, refs := b.Run("model", 1, 0.3), t.TempDir()
	require.NoError(t, b.Data.Save(refs))
	files := map[string]string{}
	for _, split := range []string{dataset.Val, dataset.Test} {
		own, err := results.Of(run, split)
		require.NoError(t, err)
		files[split], files["part of "+split] = predictionsFile(t, "all.json", own.Items), predictionsFile(t, "part.json", own.Items[:6])
	}
	compare := func(args ...string) []string {
		return append([]string{"compare", "--refs", refs, "--metrics", "quick"}, args...)
	}

	for _, split := range []string{dataset.Val, dataset.Test} {
		c := asJSON[results.Comparison](t, compare("model", files[split])...)
		require.Equal(t, split, c.Split)
		require.Equal(t, c.Rows[0].Scores, c.Rows[1].Scores, "the run's own captions, as a file")
		for _, format := range []string{"text", "markdown", "latex", "csv"} {
			require.Contains(t, caplab(compare("model", files[split], "--format", format)...).stdout, split+" split")
		}
	}
	require.Contains(t, caplab(compare("model", files["test"], "--split", "val")...).stderr, "has none of the val images")
	require.Contains(t, caplab(compare(files["val"], files["test"])...).stderr, "have no image in common")

	c := asJSON[results.Comparison](t, compare(files["test"], files["part of test"])...)
	alone := asJSON[score.Result](t, "score", files["part of test"], "--refs", refs, "--metrics", "quick")
	require.Equal(t, "test", c.Split)
	for _, row := range c.Rows {
		require.Equal(t, alone.Signature, row.Signature)
		require.InDeltaMapValues(t, alone.Scores, row.Scores, 1e-12)
	}
	require.Equal(t, []float64{0, 1}, []float64{c.Rows[1].Differences[score.CIDEr].Delta, c.Rows[1].Differences[score.CIDEr].P})
	require.Contains(t, strings.Join(c.Warnings, "\n"), "these scores are of the 6 that they share")
}

func TestNoMatchAgainstNoMatchIsATie(t *testing.T) {
	var refs, short, long string
	for i := range 40 {
		refs += fmt.Sprintf("%d.jpg,a dog runs on the grass\n", i)
		short += fmt.Sprintf("%d.jpg,a cat sits by my door\n", i)
		long += fmt.Sprintf("%d.jpg,a dog sits by my door\n", i)
	}
	dir := t.TempDir()
	args := []string{"compare", testenv.Write(t, dir, "a.csv", short), testenv.Write(t, dir, "b.csv", long), "--refs", testenv.Write(t, dir, "refs.csv", refs), "--metrics", "bleu1,bleu4"}
	differences := asJSON[results.Comparison](t, args...).Rows[1].Differences
	require.InDelta(t, 1, differences[score.BLEU4].P, 0)
	require.Less(t, differences[score.BLEU1].P, 0.01)
	require.Regexp(t, `bleu4 +0.000 .*\n +difference +tie`, caplab(args...).stdout)
}

func TestANameMeansAllItsSeeds(t *testing.T) {
	b := runtest.New(t)
	t.Setenv("CAPLAB_RUNS", b.Store.Dir())
	b.Run("good", 1, 0.9) // an earlier try under the same name
	var last *track.Run
	for seed := range uint64(3) {
		b.Run("poor", seed+1, 0.4)
		last = b.Run("good", seed+1, 0.3)
	}
	named := asJSON[results.Comparison](t, "compare", "poor", "good")
	require.Len(t, named.Rows, 6)
	require.Equal(t, asJSON[results.Comparison](t, "compare", "--where", "train.label_smoothing < 0.5").Seeds, named.Seeds)
	require.Len(t, asJSON[results.Comparison](t, "compare", "poor", last.ID).Rows, 4, "an id is one run")

	out := t.TempDir()
	require.Contains(t, caplab("export", "good", "--out", out).stderr, "older runs of that name that are left out: 1")
	tables, err := results.ReadExport(out)
	require.NoError(t, err)
	require.Len(t, tables.Runs, 3)
}

// The released runs spare this test any training.
func TestOnlyARunsOwnEvaluationsAreItsScores(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("../../../lib/lab/testdata/released")))
	t.Chdir(dir)
	t.Setenv("CAPLAB_RUNS", "runs")
	require.NoError(t, dataset.DrawScenes("other", 30, 2))
	const both = `name in ["finished", "child"]`
	own := asJSON[[]results.Evaluation](t, "eval", "--where", both, "--split", "test")
	require.Len(t, own, 2)
	before := asJSON[results.Comparison](t, "compare", "finished", "child")
	require.Equal(t, "test", before.Split)

	others := map[string]results.Evaluation{}
	for differs, flags := range map[string][]string{
		"search.beam=1": {"--set", "search.beam=1"}, "the checkpoint of epoch 3": {"--checkpoint", "last"},
		"the images or references in " + filepath.Join(dir, "other"): {"--data", "other"}, "score.protocol=nltk": {"--set", "score.protocol=nltk"},
	} {
		others[differs] = asJSON[results.Evaluation](t, append([]string{"eval", "finished"}, flags...)...)
	}
	require.Equal(t, before, asJSON[results.Comparison](t, "compare", "finished", "child"))
	tested := asJSON[[]track.Run](t, "runs", "--where", "test.bleu1 >= 0")
	require.Len(t, tested, 2)
	require.Equal(t, own[0].Scores[score.BLEU1], tested[0].Scores["test"]["bleu1"])
	require.Contains(t, caplab("runs").stdout, "test cider")

	asJSON[[]string](t, "export", "finished", "--out", "tables")
	tables, err := results.ReadExport("tables")
	require.NoError(t, err)
	require.Equal(t, tested[0].Scores, tables.Runs[0].Scores)
	require.Equal(t, []string{"test", own[0].Key}, []string{tables.Predictions[0].Split, tables.Predictions[0].Evaluation})

	listing := caplab("runs", "show", "finished").stdout
	require.NotContains(t, listing, own[0].Key)
	for differs, evaluation := range others {
		require.Regexp(t, "@"+evaluation.Key+" .*"+differs, listing)
	}
	greedy := others["search.beam=1"]
	c := asJSON[results.Comparison](t, "compare", "finished", "finished@"+greedy.Key)
	require.Equal(t, greedy.Scores, c.Rows[1].Scores)
	require.Equal(t, []track.Difference{{Key: "search.beam", Values: []string{"3", "1"}}}, c.Settings)
	c = asJSON[results.Comparison](t, "compare", "finished", "finished@"+others["the checkpoint of epoch 3"].Key)
	require.Equal(t, []track.Difference{{Key: "evaluation", Values: []string{"", "epoch 3"}}}, c.Settings)
	require.Contains(t, caplab("compare", "finished", "finished@test").stderr, "starts the keys of 7 evaluations")
}
