package cli

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/lib/track"
)

func TestRunsAreSelectedTaggedExportedAndRemoved(t *testing.T) {
	t.Setenv("CAPLAB_RUNS", t.TempDir())
	for layers, name := range []string{"none", "one", "two"} {
		_, err := track.Record(track.Open(""), track.Spec{Name: name}, struct{ Layers int }{layers}, func(w *track.Writer) error {
			w.SetScores("val", "", map[string]float64{"cider": float64(layers)})
			return nil
		})
		require.NoError(t, err)
	}
	names := func(args ...string) []string {
		listed := []string{}
		for _, run := range asJSON[[]track.Run](t, append([]string{"runs"}, args...)...) {
			listed = append(listed, run.Name)
		}
		return listed
	}
	require.Equal(t, []string{"two", "one"}, names("--where", "Layers > 0", "--sort", "-scores.val.cider"))
	require.Equal(t, "[]\n", caplab("runs", "--where", "Layers > 9", "--json").stdout)
	require.Equal(t, outcome{1, "", "caplab: --where: no run has val.cidr; did you mean val.cider?\n"}, caplab("runs", "--where", "val.cidr > 0"))

	require.Equal(t, []string{"a", "b\x1b[2J"}, asJSON[track.Run](t, "runs", "tag", "one", "a", "b\x1b[2J").Tags)
	require.Contains(t, caplab("runs").stdout, "a, b [2J")
	require.Equal(t, []string{"a"}, asJSON[track.Run](t, "runs", "tag", "one", "b\x1b[2J", "--remove").Tags)
	require.Equal(t, []string{"one"}, names("--where", `"a" in tags`))

	out := t.TempDir()
	require.Contains(t, asJSON[[]string](t, "export", "--where", `"a" in tags`, "--out", out, "--csv"), filepath.Join(out, "runs.csv"))
	require.Contains(t, caplab("export", "--where", "Layers > 9", "--out", out).stderr, "none of the 3 runs matches")
	require.Contains(t, caplab("export").stderr, "needs --out")

	require.Len(t, asJSON[[]string](t, "runs", "rm", "none", "two"), 2)
	require.Equal(t, []string{"one"}, names())
}
