package notebooks_test

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv/browser"
)

// serve starts caplab lab, and returns the origin and the token that it prints.
func (p project) serve() (origin, token string) {
	server := p.caplab("lab", "--checkout", p.checkout, "--no-browser", "--", "--port=0", "--LabApp.expose_app_in_browser=True",
		"--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate", "--LabApp.extension_manager=readonly")
	server.Env = append(server.Env, "CAPLAB_TEST_PROJECT="+p.dir)
	log, err := server.StderrPipe()
	require.NoError(p.t, err)
	require.NoError(p.t, server.Start())
	later := make(chan string, 1)
	p.t.Cleanup(func() {
		require.NoError(p.t, server.Process.Signal(os.Interrupt))
		select {
		case said := <-later:
			require.NotRegexp(p.t, `\.go:\d+`, said, "it stops without a stack trace")
		case <-time.After(time.Minute):
		}
		require.NoError(p.t, server.Wait())
		require.EventuallyWithT(p.t, func(t *assert.CollectT) { require.Empty(t, p.processes()) }, 5*time.Second, 100*time.Millisecond)
	})
	defer time.AfterFunc(10*time.Minute, func() { _ = log.Close() }).Stop() // it may first install JupyterLab
	address, said := regexp.MustCompile(`(http://127.0.0.1:\d+)/\S*token=(\w+)`), ""
	for lines := bufio.NewScanner(log); lines.Scan(); said += lines.Text() + "\n" {
		if found := address.FindStringSubmatch(lines.Text()); found != nil {
			go func() {
				var rest strings.Builder
				for lines.Scan() { // a full pipe would stop the server
					rest.WriteString(lines.Text() + "\n")
				}
				later <- rest.String()
			}()
			return found[1], found[2]
		}
	}
	p.t.Fatalf("the server gave no address with a token:\n%s", said)
	return "", ""
}

// processes lists those that the project's server has started, or that they have.
func (p project) processes() (commands []string) {
	all, err := process.Processes()
	require.NoError(p.t, err)
	for _, each := range all {
		if environment, _ := each.Environ(); slices.Contains(environment, "CAPLAB_TEST_PROJECT="+p.dir) {
			command, _ := each.Cmdline() // it may have ended meanwhile
			commands = append(commands, command)
		}
	}
	return commands
}

func TestTheQuickStartInJupyterLab(t *testing.T) {
	p := newProject(t)
	path := p.edit("1-quick-start.ipynb", "3000", "600", "train.epochs=8", "train.epochs=30")
	tab := browser.Open(t)
	tab.Patience = 5 * time.Minute // the first cell may compile caplab, beside other tests
	origin, token := p.serve()
	require.FileExists(t, filepath.Join(p.dir, "notebooks", "6-your-own-images.ipynb"))
	require.Eventually(t, func() bool { // it prints its address before it listens
		response, err := http.Get(origin + "/api/contents")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusForbidden
	}, time.Minute, 200*time.Millisecond, "a request without the token is refused")

	const (
		kernel = `jupyterapp.shell.currentWidget.sessionContext.session.kernel`
		points = `Number($("[aria-label='train/loss']").dataset.points)`
	)
	command := func(name string) { tab.Wait(fmt.Sprintf(`jupyterapp.commands.execute(%q) && true`, name)) }
	says := func(text string) {
		tab.Wait(fmt.Sprintf(`$$("[data-caplab-journal], .jp-OutputArea-output pre").some((e) => e.textContent.includes(%q))`, text))
	}
	tab.Do(chromedp.EmulateViewport(1300, 3600)) // JupyterLab draws only the cells in sight
	tab.Visit(origin + "/lab/tree/notebooks/1-quick-start.ipynb?token=" + token)
	tab.Wait(kernel + `.connectionStatus === "connected"`)

	t.Log("the chart grows as the model trains")
	command("notebook:run-all-cells")
	tab.Wait(`$("[aria-label='val/loss']")`) // all is compiled by then; GoNB would kill a cell that was interrupted in a long compilation
	tab.Wait(fmt.Sprint(points, " > ", browser.Eval[int](tab, points)))
	require.Len(t, p.runs(`status == "running"`), 1)

	t.Log("an interrupted cell resumes")
	command("notebook:interrupt-kernel")
	says("interrupted; run the cell again")
	tab.Wait(`!$$(".jp-InputPrompt").some((prompt) => prompt.textContent.includes("*"))`)
	require.Len(t, p.runs(`status == "interrupted"`), 1)
	command("notebook:run-all-cells")
	tab.Wait(`$(".epochs") && ` + kernel + `.status === "idle"`)
	runs := p.runs("")
	require.Len(t, runs, 1)
	require.Len(t, runs[0].Attempts, 2)
	require.NotContains(t, browser.Eval[string](tab, "document.body.innerText"), "exit status")
	drawn := browser.Eval[int](tab, points)
	tab.Screenshot("jupyterlab")

	t.Log("the chart is there after a reload")
	tab.Wait(`await jupyterapp.commands.execute("docmanager:save") ?? true`)
	saved, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Contains(t, string(saved), "data-caplab")
	tab.Do(chromedp.Reload())
	tab.Wait(fmt.Sprint(points, " === ", drawn))
	tab.Wait(`$("[aria-label='train/loss']").querySelector("canvas, svg").clientWidth > 100`)

	t.Log("a cell draws a chart of go-echarts, with no request to anywhere else")
	p.write(`import (
		"github.com/go-echarts/go-echarts/v2/charts"
		"github.com/go-echarts/go-echarts/v2/opts"
		"github.com/caplab/caplab/lib/chart"
	)
%%
chart.Show(chart.ECharts(charts.NewBar().SetXAxis([]string{"a", "b"}).AddSeries("mine", []opts.BarData{{Value: 3}, {Value: math.NaN()}})))`,
		"%%\nfmt.Println(exec.Command(\"sleep\", \"1000\").Start() == nil)\ntime.Sleep(time.Hour)")
	tab.Visit(origin + "/lab/workspaces/mine/tree/notebooks/mine.ipynb?reset&token=" + token)
	tab.Wait(`performance.setResourceTimingBufferSize(1e5) ?? ` + kernel + `.connectionStatus === "connected"`)
	command("notebook:run-all-cells")
	tab.Wait(browser.FirstChart + `.getOption().series[0].name === "mine"`)
	tab.Screenshot("jupyterlab-echarts")
	require.Equal(t, []string{origin}, browser.Eval[[]string](tab, `[...new Set(performance.getEntriesByType("resource").map(({name}) => new URL(name).origin))]`))
	says("true")
	require.Contains(t, p.processes(), "sleep 1000", "which must end with the server")
}
