package cli

import (
	"context"
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"
	"testing/synctest"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/chart/figure"
	"github.com/caplab/caplab/lib/track"
)

// onlyRun makes a runs folder with one run, and moves to an empty folder.
func onlyRun(t *testing.T, name string) *track.Run {
	t.Setenv("CAPLAB_RUNS", t.TempDir())
	t.Chdir(t.TempDir())
	run, err := track.Record(track.Open(""), track.Spec{Name: name}, map[string]string{"note": name}, func(w *track.Writer) error {
		w.Log("loss", 1, 0, 0.5)
		w.Print(name)
		return nil
	})
	require.NoError(t, err)
	return run
}

func contentOf(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestNoOutputReplacesAUsersFileUnlessForced(t *testing.T) {
	run := onlyRun(t, "a")
	for file, args := range map[string][]string{
		"report.html": {"report"}, "curves.svg": {"plot"}, "t/metrics.csv": {"export", "--csv", "--out", "t"}, "u/runs.parquet": {"export", "--out", "u"},
	} {
		testenv.Write(t, ".", file, "mine")
		o := caplab(args...)
		require.Equal(t, 1, o.status)
		require.Regexp(t, "(?s)"+file+" exists.*--force", o.stderr)
		require.Equal(t, "mine", contentOf(t, file))

		require.Zero(t, caplab(append(args, "--force")...).status)
		require.NotEqual(t, "mine", contentOf(t, file))
		t.Setenv("CAPLAB_CACHE", t.TempDir())
		require.Zero(t, caplab(args...).status, "its own output needs no force, and no cache")
	}

	page, picture := testenv.Write(t, ".", "mine.html", "mine"), testenv.Write(t, ".", "mine.png", "mine")
	require.Contains(t, caplab("demo", "--out", page).stderr, "mine.html exists")
	require.Len(t, asJSON[[]*track.Run](t, "runs"), 1, "demo refuses before it trains")
	curves := chart.Curves{Runs: []*track.Run{run}}
	require.ErrorIs(t, chart.Save(page, curves), output.ErrInTheWay)
	require.ErrorIs(t, figure.Save(picture, curves), output.ErrInTheWay)
}

func TestNothingPrintedCommandsTheTerminal(t *testing.T) {
	const name = "a\x1b]0;title\x07\u009b2J\r"
	run := onlyRun(t, name)
	printed := contentOf(t, filepath.Join(run.Dir, "log.txt"))
	for _, args := range [][]string{
		{"runs"}, {"runs", "--json"}, {"runs", "--format", "csv"}, {"runs", "--runs", name}, {"data", name}, {"export", "--csv", "--out", "t"}, {"--" + name},
	} {
		o := caplab(args...)
		require.NotEmpty(t, o.stdout+o.stderr)
		printed += o.stdout + o.stderr
	}
	require.NotRegexp(t, `[\x1b\x07\x9b\r]`, printed+contentOf(t, "t/runs.csv"))
	require.Equal(t, name, asJSON[[]*track.Run](t, "runs")[0].Name)
}

func TestACommandThatIgnoresItsContextStillStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		never := make(chan error)
		defer close(never)
		root := &cobra.Command{SilenceErrors: true, SilenceUsage: true}
		root.AddCommand(&cobra.Command{Use: "report", RunE: func(*cobra.Command, []string) error {
			cancel()
			return <-never
		}})
		stopPromptly(root)
		root.SetArgs([]string{"report"})
		require.ErrorIs(t, root.ExecuteContext(ctx), context.Canceled)
	})
}

func TestVersion(t *testing.T) {
	require.Regexp(t, `^caplab version \S`, caplab("--version").stdout)
	require.Equal(t, "v1.2.3", version(&debug.BuildInfo{Main: debug.Module{Version: "v1.2.3"}}))
	require.Equal(t, "0123abc+dirty", version(&debug.BuildInfo{
		Main: debug.Module{Version: "(devel)"}, Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "0123abc"}, {Key: "vcs.modified", Value: "true"}},
	}))
}

func TestFeaturesAndTheirIdsAreWrittenTogetherOrNotAtAll(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Write(t, ".", "f.ids.txt", "mine")
	save := func(force bool) error {
		return vision.SavePrecomputed(t.Context(), "f.npy", []string{"a.jpg"}, [][]float32{{1, 2}}, force)
	}
	require.ErrorIs(t, save(false), output.ErrInTheWay)
	require.NoFileExists(t, "f.npy")
	require.NoError(t, save(true))
	require.Equal(t, "a.jpg\n", contentOf(t, "f.ids.txt"))
}
