package dashboard

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/browser"
	"github.com/caplab/caplab/internal/testenv/runtest"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/track"
)

// serve starts a dashboard, and returns its address.
func serve(t testing.TB, store track.Store) (address string, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ready, ended := make(chan string), make(chan error, 1)
	go func() {
		ended <- Serve(ctx, store, "", 0, func(address string) error {
			ready <- address
			return nil
		})
	}()
	select {
	case address = <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	return address, func() {
		cancel()
		require.NoError(t, <-ended)
	}
}

func TestTheDashboardInChromium(t *testing.T) {
	bench := runtest.New(t)
	runs := []*track.Run{bench.Run(runtest.Hostile, 1, 0.3), bench.Run("good", 1, 0.05), bench.Run("other", 1, 0.2)}
	testenv.Write(t, bench.Store.Dir(), "torn/run.json", "{")
	address, stop := serve(t, bench.Store)
	require.True(t, strings.HasPrefix(address, "http://127.0.0.1:"), address)
	tab := browser.Open(t)
	tab.Visit(address)
	choose := func(id string) { tab.Click(fmt.Sprintf("aside input[value=%q]", id)) }
	legend := func(labels ...string) {
		tab.Wait(fmt.Sprintf(`$$(".legend button").map((b) => b.textContent).join() === %q`, strings.Join(labels, ",")))
	}

	t.Log("the selection and the controls are kept in the address")
	legend(runtest.Hostile, "good", "other")
	require.Contains(t, tab.Texts(".warning")[0], "torn")
	choose(runs[2].ID)
	tab.Set("[name=Smoothing]", "0.9")
	tab.Wait(fmt.Sprintf(`location.hash === "#smooth=0.9&runs=%s,%s&colours=01"`, runs[0].ID, runs[1].ID))
	tab.Do(chromedp.Reload())
	legend(runtest.Hostile, "good")
	tab.Wait(`$("[name=Smoothing]").value === "0.9"`)

	t.Log("a new run appears, grows and ends")
	w, err := bench.Store.Create(track.Spec{Name: "live", Device: "cpu"})
	require.NoError(t, err)
	choose(w.ID())
	tab.Wait(`$("[data-status=running]")`)
	for step := range int64(2) {
		w.Log("reward", step, 0, 1)
		tab.Wait(fmt.Sprintf(`$("[aria-label=reward]").dataset.points === "%d"`, step+1))
	}
	tab.Wait(`$$("summary").some((s) => s.textContent === "System") && !$("[aria-label^=system]")`)
	tab.Screenshot("live")
	_, err = w.Close(track.Finished, nil)
	require.NoError(t, err)
	tab.Wait(`!$("[data-status=running]")`)

	// tour looks at the tabs that a report has too.
	tour := func(name string) (comparison []string) {
		tab.Click("[name=gallery]")
		tab.Wait(`$(".photo img").naturalWidth > 0`)
		tab.Set("[name=Order]", "attention")
		tab.Wait(`$(".photo").querySelector(".tag")`)
		tab.Click(".photo button")
		tab.Wait(`$$("dialog .attention").length === 2 && $$("dialog .epochs").length === 2`)
		tab.Screenshot(name + "-closeup")
		tab.Click(".close")
		tab.Click("[name=leaderboard]")
		tab.Wait(`$("td small").textContent.startsWith("[")`)
		tab.Click("[name=comparison]")
		tab.Wait(`$(".gain")`)
		return tab.Texts(".comparison td")
	}
	tab.Dark(true)
	tab.Wait(`$(".dark")`)
	served := tour("serve")
	tab.Click("[name=gallery]")
	tab.Wait(`$(".more")?.click() ?? ` + fmt.Sprintf(`$$(".photo").length === %d`, len(bench.Data.Split(dataset.Val))))
	tab.Click("[name=details]")
	tab.Wait(`$$(".run a").some((a) => a.textContent === "run.json")`)
	require.Empty(t, tab.Errors())

	t.Log("a report shows the same, with no server")
	var page strings.Builder
	require.NoError(t, Report(&page, runs[:2]))
	tab.Visit("file://" + testenv.Write(t, t.TempDir(), "report.html", page.String()))
	require.Equal(t, served, tour("report"))
	tab.Wait(`$("aside").inert`)
	require.Empty(t, tab.Errors())

	t.Log("thousands of runs can be filtered, and a server that stops is noticed")
	require.NoError(t, os.RemoveAll(bench.Store.Dir()))
	plant(t, bench.Store.Dir(), 2000)
	tab.Visit(address + "/#tab=leaderboard")
	tab.Wait(`$$("tbody tr").length === 100 && $$(".choice").length === 200`)
	tab.Set("aside input", "width>=660")
	tab.Wait(`$$("tbody tr").length === 7 && $$(".choice").length === 20`)
	require.Empty(t, tab.Errors())
	stop()
	tab.Wait(`$(".offline")`)
}
