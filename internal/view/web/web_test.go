package web

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/browser"
	"github.com/caplab/caplab/internal/view/runview"
)

func TestNoScriptParsesTextAsHTML(t *testing.T) {
	const parsers = `innerHTML|outerHTML|insertAdjacentHTML|document\.write|setHTML`
	require.NotRegexp(t, parsers, loader)
	for _, file := range ourModules(t) {
		require.NotRegexp(t, parsers, embedded(file), file)
	}
}

func ourModules(t *testing.T) []string {
	files, err := fs.Glob(sources, "*/*.js")
	require.NoError(t, err)
	return slices.DeleteFunc(files, func(file string) bool { return strings.HasPrefix(file, "echarts/") })
}

func TestAFragmentHoldsOnlyWhatItsViewImports(t *testing.T) {
	for kind, limit := range map[Kind]int{Table: 20_000, Gallery: 35_000, Leaderboard: 35_000, Curves: 490_000} {
		fragment, err := Widget[struct{}]{Kind: kind}.HTML()
		require.NoError(t, err)
		t.Log(kind, len(fragment))
		require.Less(t, len(fragment), limit, kind)
	}
}

// importing returns a script that gives each export of the modules a global name.
func importing(files ...string) string {
	return fmt.Sprintf("<script>%s importBundle(%s).then((all) => Object.assign(globalThis, ...all, {modules: all}))</script>", loader, bundleJSON(files...))
}

func TestScripts(t *testing.T) {
	tab := browser.Open(t)
	tab.Visit("file://" + testenv.Write(t, t.TempDir(), "page.html", `<meta charset="utf-8">`+importing(ourModules(t)...)))
	tab.Wait("modules")

	t.Run("export a view from each file in views", func(t *testing.T) {
		for i, file := range ourModules(t) {
			require.Equal(t, strings.HasPrefix(file, "views/"), browser.Eval[bool](tab, fmt.Sprintf(`typeof modules[%d].default === "function"`, i)), file)
		}
	})

	t.Run("draw the lines that Go does", func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 1))
		for trial := range 10 {
			all, smooth := make([]runview.Series, 3), float64(trial)/10
			var lines []runview.Line
			for k := range all {
				all[k] = randomSeries(random, trial%2 == 0)
				lines = append(lines, all[k].Line("step", smooth))
			}
			encoded, err := json.Marshal(all)
			require.NoError(t, err)
			got := browser.Eval[[][3]float64](tab, fmt.Sprintf(
				`meanLine(%s.map((s) => smoothedLine(s, "step", %g))).filter((v) => v.seeds).map((v) => [v.x, v.y, v.deviation])`, encoded, smooth))
			for _, want := range runview.Mean(lines) {
				if !math.IsNaN(want.Y) {
					require.InDeltaSlice(t, []float64{want.X, want.Y, want.Deviation}, got[0][:], 1e-5)
					got = got[1:]
				}
			}
			require.Empty(t, got)
		}
	})

	t.Run("filter runs", func(t *testing.T) {
		const runs = `[
			{id: "a1", label: "Small", status: "finished", tags: ["old"], settings: {"decoder.layers": "2", rate: "1e-05"}, scores: {val: {cider: 0.5}}},
			{id: "b2", label: "deep layers=10", status: "failed", settings: {"decoder.layers": "10", rate: "0.001"}, scores: {val: {cider: 0.75}}}]`
		for filter, want := range map[string]string{
			"": "a1 b2", "small": "a1", "old fin": "a1", "old failed": "", "layers > 9": "b2", "layers==2": "a1", "ayers=2": "", "layers!=2": "b2",
			"rate=0.00001": "a1", "rate<0.0001": "a1", "val.cider>=0.75": "b2", "cider<1 b2": "b2", "constructor=1": "", "<=>": "", "(": "",
		} {
			require.Equal(t, want, browser.Eval[string](tab, fmt.Sprintf(`filterRuns(%s, %q).map((run) => run.id).join(" ")`, runs, filter)), filter)
		}
	})

	t.Run("put round ticks about any positive values", func(t *testing.T) {
		for values, want := range map[string][]float64{
			"2.2, 4.5": {2, 3, 4, 5}, "1, 1": {1, 1.5}, "0.003, 20": {0.001, 0.01, 0.1, 1, 10, 100}, "": {},
		} {
			require.Equal(t, want, browser.Eval[[]float64](tab, "logTicks(["+values+"])"))
		}
		require.True(t, browser.Eval[bool](tab, "logTicks([5e-324, 1.7e308]).every((tick) => tick > 0 && Number.isFinite(tick))"))
	})
	require.Empty(t, tab.Errors())
}

func randomSeries(random *rand.Rand, thinned bool) (s runview.Series) {
	var step int64
	for range 30 + random.IntN(40) {
		step += 1 + random.Int64N(5)
		value := random.Float64()
		if random.IntN(15) == 0 {
			value = math.Inf(1)
		}
		s.Step, s.Value = append(s.Step, step), append(s.Value, value)
		if thinned {
			s.Mean, s.Count = append(s.Mean, random.Float64()), append(s.Count, 1+random.IntN(9))
		}
	}
	return s
}
