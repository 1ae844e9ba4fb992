package dashboard

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv/browser"
	"github.com/caplab/caplab/internal/testenv/runtest"
	"github.com/caplab/caplab/lib/track"
)

func TestTheAddressAndTheKeyboard(t *testing.T) {
	bench := runtest.New(t)
	runs := []*track.Run{bench.Run("a", 1, 0.3), bench.Run("b", 1, 0.05), bench.Run("c", 1, 0.2)}
	address, stop := serve(t, bench.Store)
	defer stop()
	tab := browser.Open(t)
	tab.Visit(address + "/#runs=")
	const idle = `$("main[aria-busy=false]")`
	// press focuses a control and presses a key, after which the control has the focus still.
	press := func(selector, key string) {
		before := browser.Eval[string](tab, "location.hash")
		tab.Wait(fmt.Sprintf(`$(%q).focus() ?? true`, selector))
		tab.Type(key)
		tab.Wait(fmt.Sprintf(`location.hash !== %q && %s`, before, idle))
		tab.Wait(fmt.Sprintf(`$(%q).matches(":focus")`, selector))
	}
	// restored reopens the address, and finds that an expression has the same value.
	restored := func(expression string) string {
		tab.Wait(idle)
		before := browser.Eval[string](tab, "JSON.stringify("+expression+")")
		tab.Visit(browser.Eval[string](tab, "location.href"))
		tab.Wait(fmt.Sprintf("%s && JSON.stringify(%s) === %q", idle, expression, before))
		return before
	}

	for _, i := range []int{2, 1, 0, 2, 2} {
		press(fmt.Sprintf("aside input[value=%q]", runs[i].ID), " ")
	}
	press(".legend button", "\r")
	press("[name=to]", "2\r")
	require.Contains(t, restored(`[$$(".legend button").map((b) => [b.textContent, b.ariaPressed, b.firstChild.style.cssText]), `+browser.FirstChart+".getOption().xAxis[0].max]"), `["b","false",`)
	require.InDelta(t, 2, browser.Eval[float64](tab, browser.FirstChart+".getOption().xAxis[0].max"), 0)

	press("[name=leaderboard]", "\r")
	press("th.name button", "\r")
	press("th.name button", "\r")
	require.JSONEq(t, `["c", "b", "a"]`, restored(`$$("td.name").map((cell) => cell.textContent)`))

	tab.Click("[name=parallel]")
	tab.Wait(idle + " && " + browser.FirstChart + `.getOption().parallelAxis.length === 2`)
	tab.Wait(browser.FirstChart + `.dispatchAction({type: "axisAreaSelect", parallelAxisId: "score", intervals: [[1, 2.5]]}) ?? location.hash.includes("pick")`)
	require.JSONEq(t, "[[1, 2.5]]", restored(browser.FirstChart+`.getModel().getComponent("parallelAxis", 1).activeIntervals`))

	tab.Click("[name=comparison]")
	tab.Wait(`$(".comparison")`)
	tab.Set("[name=Images]", "val "+runs[1].ID)
	tab.Wait(`$$(".note").some((note) => note.textContent.includes("val images"))`)
	restored(`$(".comparison").textContent`)

	tab.Click("[name=gallery]")
	tab.Click(".photo button")
	tab.Wait(`$("dialog .note")`)
	tab.Wait("history.back() ?? true")
	tab.Wait(`!$("dialog") && $(".photo")`)
	tab.Wait("history.forward() ?? true")
	tab.Wait(`$("dialog .note")`)
	restored(`$("dialog .note").textContent`)
	tab.Click(".close")
	tab.Wait(`!location.hash.includes("image=")`)
	tab.Set("main input[type=search]", "zebra")
	tab.Wait(`$$(".note").some((note) => note.textContent.startsWith("No image has"))`)

	t.Log("a run that is gone is said to be, and one that is copied in appears whole")
	away := filepath.Join(t.TempDir(), "away")
	require.NoError(t, os.Rename(runs[0].Dir, away))
	tab.Visit(address + "/#runs=" + runs[0].ID)
	tab.Wait(`$(".warning").textContent.includes("may have been deleted")`)
	record, err := os.ReadFile(filepath.Join(away, "run.json"))
	require.NoError(t, err)
	require.NoError(t, os.Mkdir(runs[0].Dir, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(runs[0].Dir, "run.json"), record, 0o644))
	tab.Wait(`$$(".choice").length === 3 && $(".warning")`)
	require.NoError(t, os.Remove(filepath.Join(away, "run.json")))
	require.NoError(t, os.CopyFS(runs[0].Dir, os.DirFS(away)))
	tab.Wait(`!$(".warning") && $(".plot").dataset.points === "60"`)

	t.Log("a phone shows the scores beside the names")
	tab.Do(chromedp.EmulateViewport(420, 800))
	bench.Run(strings.Repeat("a-long-name,", 8), 1, 0.4)
	tab.Click("[name=leaderboard]")
	tab.Wait(`$$("td.name").length === 4 && $("td.number").getBoundingClientRect().right < 420`)
	require.Empty(t, tab.Errors())
}
