package cli

import (
	"fmt"
	"math"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/runtest"
	"github.com/caplab/caplab/lib/results"
)

func TestViewsOfSeeds(t *testing.T) {
	bench := runtest.New(t)
	t.Setenv("CAPLAB_RUNS", bench.Store.Dir())
	a, b := bench.Run("base", 1, 0.3).Scores["test"]["cider"], bench.Run("base", 2, 0.3).Scores["test"]["cider"]
	good := bench.Run("good", 1, 0.05)
	mean, deviation := (a+b)/2, math.Abs(a-b)/math.Sqrt2
	compare := func(args ...string) string {
		o := caplab(append([]string{"compare", "--where", "seed > 0"}, args...)...)
		require.Zero(t, o.status, o.stderr)
		return o.stdout
	}
	require.Regexp(t, `^test split +base +good\nseeds +2 +1\ntrain.label_smoothing +0.3 +0.05\n`, compare())
	markdown := compare("--format", "markdown")
	require.Contains(t, markdown, "| System | B@4 | C |\n")
	require.Regexp(t, fmt.Sprintf(`\| base \| .* \| %.3f ± %.3f \|\n\| good \| .* \| \*\*%.3f\*\*`, mean, deviation, good.Scores["test"]["cider"]), markdown)
	require.Regexp(t, "of the test split. .* over 2 seeds. .* by Welch's t-test over seeds. `protocol:coco", markdown)
	latex := compare("--format", "latex", "--percent", "--columns", "cider", "--human", "--metrics", "quick", "--label", `[a_b] & \c{} 100% #1 ~^$`)
	require.Contains(t, latex, fmt.Sprintf(`& %.1f $\pm$ %.1f \\`, 100*mean, 100*deviation))
	require.Contains(t, latex, "\\midrule\nhuman & ")
	testenv.LaTeX(t, "seeds", latex)
	require.Regexp(t, `\| good \| \*\*[\d.]+\*\*‡`, compare("--format", "markdown", "--each"))
	require.Contains(t, compare("--format", "csv"), fmt.Sprintf("cider_deviation,%.6f,\n", deviation))
	require.Contains(t, compare("--format", "csv", "--each"), "\nseed,1,2,1\n")
	c := asJSON[results.Comparison](t, "compare", "--where", "seed > 0", "--human", "--metrics", "quick")
	require.Len(t, c.Rows, 4)
	require.Equal(t, []string{c.Rows[0].Run, c.Rows[1].Run}, c.Seeds.Rows[0].Runs)
	require.Equal(t, "human", c.Seeds.Rows[2].Name)

	for command, name := range map[string]string{"plot": "loss.pdf", "report": "report.html"} {
		out := filepath.Join(t.TempDir(), name)
		require.Equal(t, out, asJSON[struct{ File string }](t, command, "--where", `name == "base"`, "--out", out).File)
		require.FileExists(t, out)
	}

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	_, port, _ := strings.Cut(taken.Addr().String(), ":")
	for command, want := range map[string]string{
		"compare":                "usage: caplab compare",
		"plot --metric loss":     "did you mean train/loss?",
		"compare base --percent": "add --format latex",
		"compare base --format latex --columns spice": `no row has the score "spice"`,
		"report --out r.pdf":                          "end its name in .html; caplab plot saves",
		"serve --where seed>":                         "--where: ",
		"serve --port " + port:                        "try another with --port",
	} {
		o := caplab(strings.Fields(command)...)
		require.Equal(t, outcome{1, "", o.stderr}, o, command)
		require.Contains(t, o.stderr, want)
	}
}
