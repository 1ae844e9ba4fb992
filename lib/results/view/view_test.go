package view

import (
	"cmp"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv/browser"
	"github.com/caplab/caplab/internal/testenv/runtest"
	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

func TestViewsInChromium(t *testing.T) {
	bench := runtest.New(t)
	poor, good := bench.Run("poor", 1, 0.3), bench.Run("good", 1, 0.05)
	pair, val := []*track.Run{poor, good}, bench.Data.Split(dataset.Val)
	tab := browser.Open(t)
	show := func(name string, views ...chart.View) {
		t.Log(name)
		file := filepath.Join(t.TempDir(), "view.html")
		require.NoError(t, chart.Save(file, views...))
		tab.Visit("file://" + file)
		tab.Wait(fmt.Sprintf(`$$(".root").length === %d`, len(views)))
		tab.Screenshot(name)
	}
	evaluation := func(run *track.Run) *results.Evaluation {
		e, err := results.Of(run, dataset.Val)
		require.NoError(t, err)
		return e
	}
	a, b := evaluation(poor), evaluation(good)
	// first returns the three images of the whole split that rank lowest.
	first := func(rank func(a, b float64) float64) (ids []string) {
		of := func(id string) float64 { return rank(a.PerImage[id][score.CIDEr], b.PerImage[id][score.CIDEr]) }
		for _, item := range a.Items {
			ids = append(ids, item.ID)
		}
		slices.SortStableFunc(ids, func(x, y string) int { return cmp.Compare(of(x), of(y)) })
		return ids[:3]
	}
	const shown = `$$(".photo button").map((button) => button.title)`

	show("gallery", Gallery{Runs: pair, Images: 3})
	require.Equal(t, first(func(a, b float64) float64 { return a + b }), browser.Eval[[]string](tab, shown))
	tab.Wait(`$$(".photo img").filter((img) => img.naturalWidth > 0).length === 3`)
	tab.Set("[name=Order]", "disagreement")
	require.Equal(t, first(func(a, b float64) float64 { return min(a, b) - max(a, b) }), browser.Eval[[]string](tab, shown))
	tab.Set("[name=Order]", "attention")
	tab.Click(".photo button")
	require.Equal(t, []string{"left", runtest.Hostile, "left", runtest.Hostile}, tab.Texts("dialog .attention figcaption"))
	require.Equal(t, a.Items[0].References, tab.Texts("dialog .references li"))

	show("closeups", Attention{Run: poor}, Epochs{Run: poor}, Gaze{Path: val[1].Path, Words: []string{"top"}, Weights: [][]float32{{1, 1, 0, 0}}})
	shades := browser.Eval[[][]int](tab, `$$(".masked canvas").map((c) => [...c.getContext("2d").getImageData(0, 0, 2, 2).data].filter((_, i) => i % 4 === 3))`)
	require.Equal(t, [][]int{{0, 215, 0, 215}, {215, 215, 215, 0}, {0, 0, 215, 215}}, shades)
	require.Equal(t, []string{"epoch 1", "epoch 2", "epoch 3"}, tab.Texts(".epochs dt"))
	require.Equal(t, []string{"best epoch"}, tab.Texts(".epochs dd:nth-of-type(2) .tag"))

	seeds := append(pair, bench.Run("poor", 2, 0.3), bench.Run("good", 2, 0.05))
	show("scores", Leaderboard{Runs: pair}, Comparison{Runs: seeds})
	interval := b.Intervals[score.CIDEr]
	require.Equal(t, fmt.Sprintf("%.3f[%.3f, %.3f]", b.Scores[score.CIDEr], interval.Low, interval.High), tab.Texts(".leaderboard td.number")[0])
	require.Equal(t, []string{"", "poor2 seeds", "good2 seeds"}, tab.Texts(".comparison thead th"))
	tab.Click(`[name="Mean of seeds"]`)
	require.Equal(t, []string{"", "poor seed 1", "good seed 1", "poor seed 2", "good seed 2"}, tab.Texts(".comparison thead th"))
	require.Len(t, tab.Texts(".gain"), 4, "both good runs, in both scores")

	require.NoError(t, os.RemoveAll(bench.Settings.Data.Dir))
	show("without the data", Gallery{Runs: pair, Images: len(val)})
	require.Len(t, tab.Texts(".photo img"), 1, "the one that was sampled")
	require.Len(t, tab.Texts(".photo .missing"), len(val)-1)
	require.Empty(t, tab.Errors())
}

func TestViewsOfDataAndScores(t *testing.T) {
	bench := runtest.New(t)
	run, images := bench.Run("a", 1, 0.3), bench.Data.Split(dataset.Train)
	paths := dataset.Paths(images[:3])
	file := filepath.Join(t.TempDir(), "view.html")
	require.NoError(t, chart.Save(file,
		Data{Dataset: bench.Data}, Words{Captions: []string{"a dog", "a cat", "a dog"}}, Run{Run: run},
		Captions{Paths: paths[:1], Captions: []string{runtest.Hostile}},
		Neighbours{Paths: paths, Vectors: [][]float32{{1, 0}, {0, 1}, {3, 4}}},
	))
	tab := browser.Open(t)
	tab.Visit("file://" + file)
	tab.Wait(`$$(".root").length === document.querySelectorAll("[data-caplab]").length`)
	rows := browser.Eval[[]string](tab, `$$("tr").map((row) => [...row.children].map((cell) => cell.textContent).join())`)
	require.Contains(t, rows, fmt.Sprintf("train,%d,%d", len(images), len(dataset.Captions(images))))
	require.Contains(t, rows, "2,2,83.3%")
	require.Contains(t, strings.Join(rows, "\n"), fmt.Sprintf("%.3f", run.Scores["val"]["cider"]))
	texts := strings.Join(tab.Texts(".tile p"), "\n")
	require.Contains(t, texts, runtest.Hostile)
	require.Regexp(t, `(?s)cosine 0.60.*cosine 0.00.*cosine 0.80`, texts)
	require.Empty(t, tab.Errors())
}

func TestBadInputIsRefusedInOneSentence(t *testing.T) {
	run := runtest.New(t).Run("a", 1, 0.1)
	runs, img := []*track.Run{run}, image.NewGray(image.Rect(0, 0, 4, 4))
	for want, view := range map[string]chart.View{
		"no runs to show": Comparison{},
		"is nil":          Epochs{},
		"has no captions of its own for the train split": Gallery{Runs: runs, Split: "train"},
		"should be worst, best or":                       Gallery{Runs: runs, Order: "new"},
		"from 1 to 100 images":                           Gallery{Runs: runs, Images: 101},
		`no validation image "x"; did you`:               Epochs{Run: run, Image: "x"},
		`but not for "x"`:                                Attention{Run: run, Images: []string{"x"}},
		"1 words and 0 grids":                            Gaze{Image: img, Words: []string{"a"}},
		`the 3 weights of "a" are not a squar`:           Gaze{Image: img, Words: []string{"a"}, Weights: [][]float32{{1, 2, 3}}},
		"needs an Image or a Path":                       Gaze{},
	} {
		_, err := view.HTML()
		require.ErrorContains(t, err, want)
	}
}
