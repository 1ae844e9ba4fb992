package dashboard

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"

	"github.com/caplab/caplab/internal/testenv/browser"
	"github.com/caplab/caplab/internal/testenv/runtest"
	"github.com/caplab/caplab/lib/track"
)

// sweepOf records runs of a few widths and many rates, each with a long curve and two short ones.
func sweepOf(t testing.TB, store track.Store, count int) (runs []*track.Run) {
	for i := range count {
		config := struct {
			Width int     `json:"width"`
			Rate  float64 `json:"rate"`
		}{32 << (i % 4), float64(1+i/4) / 1000}
		spec := track.Spec{Name: fmt.Sprintf("net,width=%d,rate=%g", config.Width, config.Rate), Minimize: []string{"train/loss", "val/loss"}}
		run, err := track.Record(store, spec, config, func(w *track.Writer) error {
			for step := range int64(300) {
				loss := 4.3 + math.Exp(-float64(step)*float64(config.Width)/9000)*(0.8+0.2*math.Abs(math.Sin(float64(i))))
				if w.Log("train/loss", step, float64(step+1)/100, loss); step%100 == 99 {
					w.Log("val/loss", step, float64(step+1)/100, loss)
					w.Log("val/accuracy", step, float64(step+1)/100, 5.3-loss)
				}
			}
			w.SetScores("val", "", map[string]float64{"accuracy": 0.5 + float64(i%4)/10 + math.Sin(float64(i))/20})
			return nil
		})
		require.NoError(t, err)
		runs = append(runs, run)
	}
	return runs
}

func open(t *testing.T, store track.Store) (tab *browser.Tab, visit func(hash string)) {
	address, stop := serve(t, store)
	t.Cleanup(stop)
	tab = browser.Open(t)
	t.Cleanup(func() { require.Empty(t, tab.Errors()) })
	return tab, func(hash string) { tab.Visit(address + "/#" + hash) }
}

func says(tab *browser.Tab, selector, text string) {
	tab.Wait(fmt.Sprintf(`$$(%q).some((e) => e.textContent.includes(%q))`, selector, text))
}

func resign(t *testing.T, run *track.Run, change func(signature string) string, own ...float64) {
	require.NoError(t, run.Amend(func(stored *track.Run) error {
		stored.Signatures["val"] = change(stored.Signatures["val"])
		for _, value := range own {
			stored.Scores["val"]["mine"] = value
		}
		return nil
	}))
}

func TestOnlyScoresThatWereMeasuredAlikeStandTogether(t *testing.T) {
	bench := runtest.New(t)
	old, plain, edited := bench.Run("old", 1, 0.1), bench.Run("plain", 1, 0.2), bench.Run("edited", 1, 0.3)
	tab, visit := open(t, bench.Store)

	resign(t, old, func(s string) string { return s + "|metric.mine:1" }, 9)
	visit("tab=leaderboard&sort=score+mine")
	says(tab, "th", "mine")
	require.Empty(t, tab.Texts(".warning"), "a metric that only one run has is no difference")
	resign(t, edited, func(s string) string { return s + "|metric.mine:2" }, 1)
	says(tab, ".warning summary", "The mine scores on val were not all measured alike: they differ in their version of the metric.")
	require.Equal(t, []string{"edited", "old", "plain"}, tab.Texts("td.name label"))
	require.Equal(t, []string{"9.000"}, tab.Texts(".apart .unlike"))
	require.Contains(t, tab.Texts("strong"), "1.000")

	resign(t, plain, func(s string) string { return strings.Replace(s, "protocol:coco", "protocol:nltk", 1) })
	require.NoError(t, old.Amend(func(stored *track.Run) error { delete(stored.Scores, "val"); return nil }))
	for _, name := range []string{"leaderboard", "tradeoff", "gallery", "mistakes"} {
		visit("tab=" + name + "&images=val+" + plain.ID + "&runs=" + plain.ID + "," + edited.ID)
		says(tab, ".warning summary", "protocol")
		tab.Click(".warning summary")
		says(tab, ".warning code", fmt.Sprintf("caplab compare %s %s --split val --protocol coco", edited.ID, plain.ID))
	}
	for _, name := range []string{"gallery", "mistakes"} {
		visit("tab=" + name + "&images=val+" + plain.ID + "&runs=" + plain.ID + "," + old.ID)
		says(tab, ".note", "Not scored on these val images and references: old.")
	}
}

func TestSigLIPIsSaidToBeNoFairJudgeOfARerankedRun(t *testing.T) {
	bench := runtest.New(t)
	plain, reranked := bench.Run("plain", 1, 0.1), bench.Run("chosen", 1, 0.2)
	for _, run := range []*track.Run{plain, reranked} {
		require.NoError(t, run.Amend(func(stored *track.Run) (err error) {
			if stored.Scores["val"]["siglip_score"] = 0.1; stored.ID == reranked.ID {
				stored.Config, err = sjson.SetBytes(stored.Config, "search.rerank", "both")
			}
			return err
		}))
	}
	tab, visit := open(t, bench.Store)
	visit("tab=leaderboard&sort=score+siglip_score")
	says(tab, ".warning", "Reranking chose the captions of chosen by their fit to the images, so siglip_score is no fair judge of them.")
}

func TestADialogSaysWhoseItIsAndNeverHides(t *testing.T) {
	bench := runtest.New(t)
	bench.Run("first", 1, 0.3)
	bench.Run("second", 1, 0.5)
	tab, visit := open(t, bench.Store)
	visit("tab=mistakes")
	tab.Click(".mistakes td:last-child button:enabled")
	says(tab, "dialog h3", "second. ")
	for _, name := range []string{"mistakes", "gallery"} {
		if name == "gallery" {
			tab.Click("[name=gallery]")
			tab.Click(".photo button")
		}
		tab.Wait(`$("dialog").open`)
		tab.Wait(`location.hash = "tab=leaderboard"`)
		tab.Wait(`$(".leaderboard") && !document.querySelector("[data-caplab]").shadowRoot.querySelector("dialog[open]")`)
	}

	tab.Do(chromedp.EmulateViewport(420, 900))
	tab.Click("[name=comparison]")
	tab.Wait(`($(".comparison").parentElement.scrollLeft = 150) && $(".comparison").parentElement.scrollLeft > 100 && $("th[scope=row]").getBoundingClientRect().left >= 0`)
}

func TestCurvesAreGroupedZoomedAndRead(t *testing.T) {
	store := track.Open(t.TempDir())
	runs := sweepOf(t, store, 28)
	tab, visit := open(t, store)
	visit("")
	tab.Wait(`$(".plot canvas")`)
	tab.Click(".bulk button")
	tab.Wait(`$$(".legend button").length === 28`)
	tab.Set(`[name="Group by"]`, "width")
	says(tab, ".legend button", "width=32 (7 runs)")
	require.Len(t, tab.Texts(".legend button"), 4)
	option := func(path string) string { return "(" + browser.FirstChart + ").getOption()." + path }
	tab.Wait(option(`series.filter(({id}) => id.endsWith("band")).length === 4`))

	t.Log("a zoom may lack an end, or be reversed")
	for zoom, want := range map[[2]string]string{{"2", ""}: "2,dataMax", {"", "1"}: "dataMin,1", {"2.5", "1.5"}: "1.5,2.5"} {
		tab.Set("[name=from]", zoom[0])
		tab.Set("[name=to]", zoom[1])
		tab.Wait(fmt.Sprintf(`[%s, %s].join() === %q`, option("xAxis[0].min"), option("xAxis[0].max"), want))
	}
	tab.Set("[name=By]", "time")
	tab.Wait(option(`xAxis[0].name === "time"`))
	require.Equal(t, []string{"19s", "19.5s", "1m 0.25s", "1h 1m 1s"}, browser.Eval[[]string](tab, "[19, 19.5, 60.25, 3661].map("+option("xAxis[0].axisLabel.formatter")+")"))
	tab.Set("[name=By]", "step")
	tab.Click(`[name="Log scale"]`)
	tab.Wait(option(`yAxis[0].min > 4.1`) + " && " + option(`yAxis[0].max < 5.5`))

	t.Log("any metric is an axis, and the keyboard reads the values")
	tab.Set("[name=By]", "val/accuracy")
	tab.Wait(option(`xAxis[0].name === "val/accuracy"`))
	tab.Set("[name=By]", "step")
	tab.Wait(option(`xAxis[0].name === "step"`) + ` && !$("[name=table]").focus()`)
	tab.Type(kb.Enter)
	tab.Wait(`$$(".values tbody tr").length === 200`)
	require.Equal(t, []string{"run", "step", "value"}, tab.Texts(".values thead th"))
	require.Regexp(t, `^5\.\d+ ± 0\.\d+ \(7\)$`, tab.Texts(".values td")[1])
	tab.Wait(`!$(".values .more").focus()`)
	tab.Type(strings.Repeat(kb.Enter, 5))
	tab.Wait(`$$(".values tbody tr").length === 1200 && $(".values").matches(":focus")`)

	t.Log("a chart keeps its width if the theme changes while it is hidden")
	width := browser.Eval[int](tab, "("+browser.FirstChart+").getWidth()")
	tab.Wait(`(window.area = $(".plot")) && !Object.defineProperty(area, "clientWidth", {value: 0, configurable: true}).clientWidth`)
	tab.Dark(true)
	tab.Wait(`$(".dark") && ` + option(`darkMode === true`))
	require.Equal(t, width, browser.Eval[int](tab, "("+browser.FirstChart+").getWidth()"))

	t.Log("every variant has a legend and a row of values")
	for _, name := range []string{"tradeoff", "parallel"} {
		tab.Click("[name=" + name + "]")
		tab.Wait(`$$(".legend span").length === 28`)
		tab.Click("[name=table]")
		tab.Wait(`$$(".values tbody tr").length === 28`)
	}
	tab.Click("[name=leaderboard]")
	tab.Wait(`$$(".leaderboard tbody tr").length === 4`)

	t.Log("a filter takes a trial's name, and otherwise shows what works")
	visit("tab=leaderboard")
	for filter, count := range map[string]int{"width=32": 7, runs[5].Name: 1} {
		tab.Set("aside input", filter)
		tab.Wait(fmt.Sprintf(`$$(".choice").length === %d`, count))
	}
	tab.Set("aside input", `not "a" in tags`)
	says(tab, "aside .warning", `this works: "a" not in tags`)
	tab.Set("aside input", "")

	require.NoError(t, runs[0].Rename("the keeper"))
	require.NoError(t, runs[0].SetNote(runtest.Hostile))
	says(tab, ".leaderboard .name label", "the keeper")
	says(tab, ".leaderboard .remark", runtest.Hostile)

	t.Log("a swipe scrolls")
	tab.Do(chromedp.EmulateViewport(420, 700, chromedp.EmulateTouch, chromedp.EmulateMobile))
	visit("")
	tab.Wait(`$(".plot canvas") && ($(".plot").scrollIntoView({block: "center"}), true)`)
	before := browser.Eval[float64](tab, "scrollY")
	for i, kind := range []input.DispatchTouchEventType{"touchStart", "touchMove", "touchMove", "touchMove", "touchEnd"} {
		points := []*input.TouchPoint{{X: float64(200 + 5*i), Y: float64(380 - 50*i)}}
		_, err := chromedp.Call(tab.Context, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: kind, TouchPoints: points[:1-i/4]})
		require.NoError(t, err)
	}
	tab.Wait(fmt.Sprint("scrollY > ", before+50, ` && !location.hash.includes("zoom")`))
}

func TestCurvesSayThatTheyAreGreedy(t *testing.T) {
	store := track.Open(t.TempDir())
	_, err := track.Record(store, track.Spec{Name: "beams"}, map[string]map[string]int{"search": {"beam": 3}}, func(w *track.Writer) error {
		w.Log("val/cider", 1, 1, 0.069)
		return nil
	})
	require.NoError(t, err)
	tab, visit := open(t, store)
	visit("")
	says(tab, ".note", "are of greedy search")
}

// This only takes screenshots.
func TestTour(t *testing.T) {
	if os.Getenv("CAPLAB_SCREENSHOTS") == "" {
		t.Skip("set CAPLAB_SCREENSHOTS to a folder")
	}
	bench := runtest.New(t)
	bench.Run("narrow", 1, 0.3)
	require.NoError(t, bench.Run("wide", 1, 0.1).SetNote("The one to beat, with the longer schedule"))
	tab, visit := open(t, bench.Store)
	for _, count := range []int{2, 200} {
		for i := range count - 2 {
			bench.Run(fmt.Sprint("net,slip=", i/2), uint64(i%2), float64(i/2)/200)
		}
		for _, name := range []string{"curves", "leaderboard", "parallel", "tradeoff", "gallery", "comparison", "mistakes", "details"} {
			for _, width := range []int64{420, 1280} {
				for _, dark := range []bool{false, true} {
					tab.Do(chromedp.EmulateViewport(width, 800))
					tab.Dark(dark)
					visit("tab=" + name)
					tab.Wait(`$("main").ariaBusy === "false"`)
					tab.Screenshot(fmt.Sprint("tour-", count, "-", name, "-", width, "-", dark))
				}
			}
		}
	}
}

func BenchmarkAThousandRuns(b *testing.B) {
	store := track.Open(b.TempDir())
	var ids []string
	for _, run := range sweepOf(b, store, 1000) {
		ids = append(ids, run.ID)
	}
	tab := browser.Open(b)
	for name, view := range map[string][2]string{
		"leaderboard": {"tab=leaderboard", `$$("tbody tr").length === 100`},
		"grouped":     {"group=width&runs=" + strings.Join(ids, ","), `$$(".plot canvas").length === 3 && $(".legend").textContent.includes("250 runs")`},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() { // with a server that has read nothing yet
				address, stop := serve(b, store)
				tab.Visit(address + "/#" + view[0])
				tab.Wait(view[1])
				b.StopTimer()
				stop()
				b.StartTimer()
			}
		})
	}
}
