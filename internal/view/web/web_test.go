package web

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/browser"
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
