package chart

import (
	"fmt"
	"image"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/browser"
	"github.com/caplab/caplab/internal/view/plain"
	"github.com/caplab/caplab/internal/view/web"
	"github.com/caplab/caplab/lib/track"
)

const hostile = `</script><img src=x onerror="console.error('ran')">{a}`

// record makes a run whose loss takes the values in turn.
func record(t *testing.T, store track.Store, name string, seed int, accuracy float64, losses ...float64) *track.Run {
	config := map[string]string{"seed": strconv.Itoa(seed), hostile: name}
	run, err := track.Record(store, track.Spec{Name: name, Tags: []string{hostile}, Minimize: []string{"loss"}}, config, func(w *track.Writer) error {
		for step, loss := range losses {
			w.Log("loss", int64(step), 0, loss)
			w.Log(hostile, int64(step), 0, 1)
		}
		w.SetScores("val", name, map[string]float64{"accuracy": accuracy})
		return nil
	})
	require.NoError(t, err)
	return run
}

const (
	firstChart = browser.FirstChart
	drawn      = firstChart + ".getOption()"
)

func TestTheReportInChromium(t *testing.T) {
	store := track.Open(t.TempDir())
	runs := []*track.Run{
		record(t, store, hostile, 1, 0.9, 3, math.NaN(), 0, math.Inf(1), 1),
		record(t, store, "plain", 1, 0.5, 4, 2, 3), record(t, store, "plain", 2, 0.7, 6, 4, 5),
		record(t, store, "torn", 1, 0.1, 1),
	}
	testenv.Write(t, runs[3].Dir, "metrics/00000000.parquet", "torn")
	var page strings.Builder
	site, err := web.Report(runs)
	require.NoError(t, err)
	require.NoError(t, site.Write(&page))
	tab := browser.Open(t)
	tab.Visit("file://" + testenv.Write(t, t.TempDir(), "report.html", page.String()))
	tab.Wait(`$(".plot canvas")`)
	tab.Screenshot("report")

	t.Log("a torn run is named, what is not finite is marked, and seeds are a mean in a band")
	require.Contains(t, tab.Texts(".warning")[0], "The curves of torn are missing")
	require.Equal(t, []string{"loss", hostile}, tab.Texts("figcaption span"))
	require.Equal(t, []string{hostile, "plain (2 seeds)"}, tab.Texts(".legend button"))
	marks := drawn + ".series[0].markLine.data.map((mark) => mark.name)"
	require.Equal(t, []string{"NaN", "+Inf"}, browser.Eval[[]string](tab, marks))
	require.Equal(t, [][]float64{{0, 5}, {1, 3}, {2, 4}}, browser.Eval[[][]float64](tab, drawn+".series[2].data.map((row) => row.slice(0, 2))"))
	require.InDelta(t, 6, browser.Eval[float64](tab, drawn+".series[1].data[0][1]"), 1e-4)
	tab.Click(`[name="Log scale"]`)
	tab.Wait(drawn + `.yAxis[0].type === "log"`)
	require.Equal(t, []string{"NaN", "0", "+Inf"}, browser.Eval[[]string](tab, marks))

	t.Log("the pointer reads values, and a drag zooms")
	box := browser.Eval[struct{ X, Y float64 }](tab, `(({x, y}) => ({X: x, Y: y}))($(".plot").getBoundingClientRect())`)
	tab.Do(chromedp.MouseEvent("mouseMoved", box.X+56, box.Y+80))
	tab.Wait(`$(".tip")`)
	require.Equal(t, []string{"plain (2 seeds)", "5 ± 1.414 (2)", hostile, "3"}, tab.Texts(".tip span, .tip b"))
	tab.Do(chromedp.DragAndDropXY(box.X+100, box.Y+80, box.X+250, box.Y+80, 5))
	tab.Wait(drawn + ".xAxis[0].min > 0 && " + drawn + ".xAxis[0].max < 3")

	t.Log("a chart saves with its legend")
	tab.Wait(`HTMLAnchorElement.prototype.click = function () { globalThis.saved = this; }`)
	tab.Click(`[title="Save as SVG"]`)
	svg := `new DOMParser().parseFromString(decodeURIComponent(saved.href.replace(/^.*?,/, "")), "image/svg+xml")`
	require.Equal(t, "loss.svg", browser.Eval[string](tab, "saved.download"))
	require.Contains(t, browser.Eval[string](tab, svg+".documentElement.textContent"), "plain (2 seeds)")
	require.True(t, browser.Eval[bool](tab, "!"+svg+`.querySelector("parsererror, img")`))
	tab.Click(`[title="Save as PNG"]`)
	require.GreaterOrEqual(t, browser.Eval[int](tab, "await ((image) => image.decode().then(() => image.width))(Object.assign(new Image(), {src: saved.href}))"), 3*720)

	t.Log("a run keeps its colour as others come and go")
	colour := browser.Eval[string](tab, drawn+".series[1].color")
	tab.Click(fmt.Sprintf("input[value=%q]", runs[0].ID))
	tab.Wait(`$$(".legend button").length === 1`)
	require.Equal(t, colour, browser.Eval[string](tab, drawn+".series[0].color"))

	t.Log("the leaderboard ranks, sorts and filters, and knows when lower is better")
	tab.Click("[name=leaderboard]")
	tab.Wait(`$(".leaderboard")`)
	require.Contains(t, tab.Texts(".warning summary")[0], "The accuracy scores on val were not all measured alike")
	require.Equal(t, []string{"run", "accuracy", hostile, "seed", "started", "time", "status"}, tab.Texts("th"))
	require.Equal(t, []string{"0.100", "0.600± 0.141 (2)", "0.900"}, tab.Texts("td:nth-child(2)"), "each signature is ranked apart, the latest first")
	tab.Set("aside input", "plain")
	tab.Click(`[name="Mean of seeds"]`)
	tab.Wait(`$("td:nth-child(2)").textContent === "0.700"`)
	tab.Click("th:nth-child(2) button")
	tab.Wait(`$("td:nth-child(2)").textContent === "0.500"`)
	tab.Set(`[name="Scores on"]`, "best logged")
	tab.Wait(`$$("tbody tr").length === 2 && $("td:nth-child(2)").textContent.includes("step")`)
	require.Equal(t, []string{"2.000step 1", "4.000step 1"}, tab.Texts("td:nth-child(2)"))

	tab.Set("aside input", "seed == 1")
	tab.Wait(`$("aside .warning").textContent.startsWith("Only words")`)
	tab.Set("aside input", "")
	for _, kind := range []string{"parallel", "tradeoff"} {
		tab.Click("[name=" + kind + "]")
		tab.Wait(fmt.Sprintf(`$("main[aria-busy=false]") && $("[name=%s]").ariaSelected === "true" && %s.series[0].data.length === 4`, kind, drawn))
	}
	tab.Wait(firstChart + `.dispatchAction({type: "showTip", seriesIndex: 0, dataIndex: 0}) ?? $(".tip")`)
	tab.Click("[name=details]")
	tab.Wait(`$(".run dd")`)
	require.Zero(t, browser.Eval[int](tab, `$$("img").length`))
	require.Empty(t, tab.Errors())
}

// notebook is a page with a dark theme of its own, styles that would spoil a
// view, and the module loader that an exported notebook has.
const notebook = `<!doctype html><meta charset="utf-8">
<style>body[data-dark] { background: #111; color: #eee } td, canvas { display: none !important }</style>
<script>
globalThis.define = Object.assign(() => console.error("a script took itself for a module"), {amd: true});
const output = (html) => document.body.append(document.createRange().createContextualFragment(html));
</script><body>`

func TestViewsShareANotebook(t *testing.T) {
	store := track.Open(t.TempDir())
	runs := []*track.Run{record(t, store, "a", 1, 0.5, 2, 1), record(t, store, hostile, 1, 0.6, 3, 1)}
	page := notebook
	for _, view := range []View{
		Curves{Runs: runs, Metrics: []string{"loss"}}, Curves{Runs: runs[1:], Metrics: []string{"loss"}},
		Leaderboard{Runs: runs}, Parallel{Runs: runs}, Tradeoff{Runs: runs},
		plain.Counts("words", map[string]int{"dog": 3, hostile: 5, "rare": 1}, 2), plain.Histogram[int]{Title: "lengths", Values: []int{3, 4, 4, 9}},
		Table{{"word", "count"}, {hostile, "5"}, nil},
		plain.Images{{Image: image.NewGray(image.Rect(0, 0, 900, 600)), Text: hostile}, {Path: testenv.Write(t, t.TempDir(), "a.png", testenv.PNG(t, 1)), Text: "a\nb"}},
	} {
		fragment, err := view.HTML()
		require.NoError(t, err)
		page += fragment
	}
	tab := browser.Open(t)
	tab.Visit("file://" + testenv.Write(t, t.TempDir(), "notebook.html", page))
	tab.Wait(`$$(".root").length === 9 && $$(".plot canvas").length === 6 && $$("img").every((img) => img.complete)`)
	require.Equal(t, []int{320, 24}, browser.Eval[[]int](tab, `$$("img").map((img) => img.naturalWidth)`))
	require.Equal(t, []string{hostile, "a", "b"}, tab.Texts(".tile p"))
	require.Equal(t, []string{hostile, "5"}, tab.Texts(".snug td"))
	strokes := browser.Eval[[]string](tab, `$$(".legend button i").map((i) => i.style.borderTop)`)
	require.NotEqual(t, strokes[0], strokes[1])
	require.Equal(t, strokes[1], strokes[2], "a run has one colour in every cell")
	tab.Wait(`!$(".dark")`)
	tab.Wait(`(document.body.dataset.dark = "yes") && $$(".dark").length === 9`)
	tab.Screenshot("notebook")

	t.Log("a live view grows in place, and what was last displayed is enough to draw it again")
	w, err := store.Create(track.Spec{Name: "live"})
	require.NoError(t, err)
	var mu sync.Mutex
	var outputs []string
	last := map[string]string{}
	stop := follow(w.Dir(), []string{"loss"}, func(output, html string) {
		mu.Lock()
		defer mu.Unlock()
		if last[output] == "" {
			outputs = append(outputs, output)
		}
		last[output] = html
	})
	defer stop()
	display := func(i int) {
		mu.Lock()
		defer mu.Unlock()
		tab.Wait(fmt.Sprintf("output(%q) ?? true", last[outputs[i]]))
	}
	const points = `$$("[data-points]").at(-1).dataset.points`
	display(0)
	tab.Wait(`$$(".note").at(-1).textContent === "No points have been logged yet."`)
	w.Log("loss", 1, 0, 3)
	require.Eventually(t, func() bool {
		mu.Lock()
		defer mu.Unlock()
		return len(outputs) == 2 && strings.Contains(last[outputs[1]], `"loss":3`)
	}, tab.Patience, 50*time.Millisecond)
	display(1)
	tab.Wait(points + ` === "1"`)
	tab.Wait(`globalThis.canvas = $$("canvas").at(-1)`)
	w.Log("loss", 2, 0, 2)
	_, err = w.Close(track.Finished, nil)
	require.NoError(t, err)
	stop()
	display(1)
	tab.Wait(points + ` === "2" && canvas.isConnected`)
	require.Len(t, outputs, 2)
	tab.Visit("file://" + testenv.Write(t, t.TempDir(), "saved.html", notebook+last[outputs[0]]+last[outputs[1]]))
	tab.Wait(points + ` === "2"`)

	t.Log("a saved file draws under its own policy")
	file := filepath.Join(t.TempDir(), "views.html")
	require.NoError(t, Save(file, Curves{Runs: runs}, Table{{"a"}}))
	tab.Visit("file://" + file)
	tab.Wait(`$$(".plot canvas").length === 2 && $("th")`)
	require.Empty(t, tab.Errors())
}

func TestBadInputIsRefusedInOneSentence(t *testing.T) {
	runs := []*track.Run{record(t, track.Open(t.TempDir()), "a", 1, 0.5, 1)}
	for want, view := range map[string]View{
		"no runs to show":                  Curves{},
		"is nil":                           Parallel{Runs: []*track.Run{nil}},
		`"los"; did you mean loss?`:        Curves{Runs: runs, Metrics: []string{"los"}},
		"should be step, epoch or time":    Curves{Runs: runs, X: "hour"},
		"less than 1":                      Curves{Runs: runs, Smooth: 1},
		`scores on "test"; they have: val`: Leaderboard{Runs: runs, Data: "test"},
		`"cider"; they have: accuracy`:     Tradeoff{Runs: runs, Score: "cider"},
		"1 labels and 0 values":            plain.Bars{Labels: []string{"a"}},
		"at least one finite value":        plain.Histogram[float64]{Values: []float64{math.NaN()}},
		"absent.jpg: no such file":         plain.Images{{Path: "absent.jpg"}},
	} {
		_, err := view.HTML()
		require.ErrorContains(t, err, want)
	}
	shown, err := plain.Images(slices.Repeat([]plain.Picture{{Image: image.NewGray(image.Rect(0, 0, 1, 1))}}, 503)).HTML()
	require.NoError(t, err)
	require.Contains(t, shown, "3 more images are not shown")
	require.ErrorContains(t, Show(Curves{Runs: runs}), "chart.Save")
}
