package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/browser"
	"github.com/caplab/caplab/internal/testenv/runtest"
	"github.com/caplab/caplab/lib/track"
)

// A page is the dashboard or a report, open in a browser.
type page struct {
	*browser.Tab
	t       *testing.T
	address string
}

// open loads the page with a state in its address, and waits until it is drawn.
func (p page) open(state url.Values) {
	p.Visit(p.address + "#" + state.Encode())
	p.Wait(`$("main[aria-busy=false]")`)
}

func startDashboard(t *testing.T) (address string) {
	server := testenv.Caplab(t, "serve", "--port", "0")
	out, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		require.NoError(t, server.Process.Signal(os.Interrupt))
		require.NoError(t, server.Wait())
	})
	address, err = bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(address) + "/"
}

func runIDs(runs []*track.Run) []string {
	ids := []string{}
	for _, run := range runs {
		ids = append(ids, run.ID)
	}
	return ids
}

func TestThePageAgreesWithTheCommandLine(t *testing.T) {
	tab := browser.Open(t)
	for seed := range uint64(2) {
		random, bench := rand.New(rand.NewPCG(seed, 20)), runtest.New(t)
		t.Setenv("CAPLAB_RUNS", bench.Store.Dir())
		bench.Steps = 2200 + random.Int64N(2000) // more than are drawn
		var runs []*track.Run
		for range 3 {
			slip := float64(1+random.IntN(60)) / 100
			for seed := range 2 + random.Uint64N(2) {
				runs = append(runs, bench.Run(fmt.Sprint("sweep,label_smoothing=", slip), seed+1, slip))
			}
		}
		require.NoError(t, runs[random.IntN(len(runs))].Tag("best"))
		file := filepath.Join(t.TempDir(), "report.html")
		require.Zero(t, caplab("report", "--out", file).status)
		dashboard, report := page{tab, t, startDashboard(t)}, page{tab, t, "file://" + file}
		logged := readLosses(t, runs)

		dashboard.checkFilters(random, runs)
		report.checkComparison(runs, nil)
		for range 4 {
			random.Shuffle(len(runs), func(i, j int) { runs[i], runs[j] = runs[j], runs[i] })
			chosen, smooth := runs[:2+random.IntN(len(runs)-1)], []float64{0, 0.9, 0.99}[random.IntN(3)]
			dashboard.checkComparison(chosen, chosen)
			dashboard.checkCurves(chosen, logged, smooth, "")
			report.checkCurves(chosen, logged, smooth, "")
			from := 1 + random.IntN(1500)
			require.Equal(t, 502, dashboard.checkCurves(chosen, logged, smooth, fmt.Sprint(from, ".5,", from+500, ".5")), "zooming loads every point")
		}
		require.Empty(t, tab.Errors())
		tab.Visit("about:blank")
	}
}

func (p page) checkFilters(random *rand.Rand, runs []*track.Run) {
	conditions := func() []string {
		run := runs[random.IntN(len(runs))]
		return []string{
			"train.label_smoothing == " + run.Settings()["train.label_smoothing"], fmt.Sprint("seed <= ", random.IntN(3)), `"best" in tags`,
			fmt.Sprint("val.cider > ", run.Scores["val"]["cider"]), `status == "finished"`, `metrics["train/loss"].last < 0.35`,
		}
	}
	filters := append(conditions(), "val.cidr > 1", "label_smoothing == 0.3", "seed=1", "seed > (", "metrics.train/loss.last > 1")
	for range 6 {
		filters = append(filters, conditions()[random.IntN(6)]+[]string{" and ", " or ", " and not "}[random.IntN(3)]+"("+conditions()[random.IntN(6)]+")")
	}
	listed := func(filter string) []string {
		p.open(url.Values{"tab": {"leaderboard"}, "each": {"true"}, "filter": {filter}})
		rows := browser.Eval[[]string](p.Tab, `$$(".leaderboard input").map((box) => box.value)`)
		require.ElementsMatch(p.t, rows, browser.Eval[[]string](p.Tab, `$$(".choice input").map((box) => box.value)`))
		return rows
	}
	for _, filter := range filters {
		rows, o := listed(filter), caplab("runs", "--json", "--where", filter)
		if o.status != 0 {
			require.Empty(p.t, rows, filter)
			require.Contains(p.t, o.stderr, p.Texts("aside .warning")[0])
			continue
		}
		var want []*track.Run
		require.NoError(p.t, json.Unmarshal([]byte(o.stdout), &want))
		require.ElementsMatch(p.t, runIDs(want), rows, filter)
	}
	require.Len(p.t, listed("SWEEP best"), 1, "words are sought in names and tags")
}

// checkComparison holds each score, difference and p to those that compare prints.
func (p page) checkComparison(runs, ticked []*track.Run) {
	for _, each := range []bool{false, true} {
		p.open(url.Values{"tab": {"comparison"}, "each": {fmt.Sprint(each)}, "runs": {strings.Join(runIDs(ticked), ",")}})
		o := caplab(append([]string{"compare", fmt.Sprint("--each=", each)}, runIDs(runs)...)...)
		require.Zero(p.t, o.status, o.stderr)
		lines := strings.Split(o.stdout, "\n")
		at := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "cider ") })
		cells := func(line string) []string { return regexp.MustCompile(`  +`).Split(strings.TrimSpace(line), -1)[1:] }
		scores, differences := cells(lines[at]), make([]string, len(runs))
		if strings.Contains(lines[at+1], "difference") {
			copy(differences[1:], cells(lines[at+1]))
		}
		var want []string
		for i, score := range scores {
			want = append(want, score+strings.Replace(differences[i], "-", "−", 1))
		}
		const row = `$$(".comparison tr").find((row) => row.firstChild.textContent === "cider")`
		require.Equal(p.t, want, browser.Eval[[]string](p.Tab, "Array.from("+row+`.querySelectorAll("td"), (cell) => cell.textContent)`))
	}
}

// readLosses reads the runs' own files with DuckDB. Each run's losses start at step 1.
func readLosses(t *testing.T, runs []*track.Run) (byRun map[string][]float64) {
	var dirs []string
	for _, run := range runs {
		dirs = append(dirs, run.Dir)
	}
	require.NoError(t, json.Unmarshal([]byte(testenv.Python(t, "testdata/losses.py", dirs...)), &byRun))
	return byRun
}

// checkCurves holds every drawn point and band to the logged values, and returns how many points the last line has.
func (p page) checkCurves(chosen []*track.Run, logged map[string][]float64, smooth float64, zoom string) (points int) {
	p.open(url.Values{"x": {"step"}, "smooth": {fmt.Sprint(smooth)}, "zoom": {zoom}, "runs": {strings.Join(runIDs(chosen), ",")}})
	type series struct {
		ID    string
		Trace struct{ Runs []string }
		Data  [][]*float64
	}
	var drawn []string
	for _, s := range browser.Eval[[]series](p.Tab, browser.FirstChart+".getOption().series.map(({id, trace, data}) => ({ID: id, Trace: {Runs: trace.runs}, Data: data}))") {
		_, role, _ := strings.Cut(s.ID, " ")
		var seeds [][]float64
		for _, id := range s.Trace.Runs {
			seeds = append(seeds, smoothed(logged[id], map[bool]float64{false: smooth}[role == "raw"]))
		}
		for _, point := range s.Data {
			if point[1] == nil { // where a band's outline ends
				continue
			}
			var values []float64
			for _, seed := range seeds {
				values = append(values, seed[int(*point[0])-1])
			}
			if mean, deviation := stat.MeanStdDev(values, nil); role == "band" {
				high, low := min(mean+deviation, slices.Max(values)), max(mean-deviation, slices.Min(values))
				require.Less(p.t, min(math.Abs(*point[1]-high), math.Abs(*point[1]-low)), 1e-4)
			} else {
				require.InEpsilon(p.t, mean, *point[1], 1e-5)
			}
		}
		if role == "line" {
			drawn, points = append(drawn, s.Trace.Runs...), len(s.Data)
			require.Greater(p.t, points, 100)
		}
	}
	require.ElementsMatch(p.t, runIDs(chosen), drawn, "each ticked run is in one line, and no other is in any")
	return points
}

func smoothed(values []float64, weight float64) (averages []float64) {
	average := 0.0
	for i, value := range values {
		average = weight*average + (1-weight)*value
		averages = append(averages, average/(1-math.Pow(weight, float64(i+1))))
	}
	return averages
}
