package main

import (
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/track"
)

// runModule runs a program of testdata as a module of its own, outside the checkout.
func runModule(t *testing.T, name, cgo string, args ...string) (dir, output string) {
	return goInModule(t, name, cgo, append([]string{"run", "-mod=mod", "."}, args...)...)
}

func goInModule(t *testing.T, name, cgo string, args ...string) (dir, output string) {
	dir = t.TempDir()
	checkout, err := os.Getwd()
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", name))))
	sums, err := os.ReadFile("go.sum")
	require.NoError(t, err)
	testenv.Write(t, dir, "go.sum", sums)
	caplab := strings.TrimSuffix(module, "/")
	testenv.Write(t, dir, "go.mod", "module "+name+"\ngo 1.26\nrequire "+caplab+" v0.0.0\nreplace "+caplab+" => "+strconv.Quote(checkout))
	command := exec.Command("go", args...)
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), "CGO_ENABLED="+cgo, "CAPLAB_RUNS="), t.Output()
	printed, err := command.Output()
	require.NoError(t, err)
	return dir, string(printed)
}

func TestAnotherModuleTracksAndChartsWithoutCgo(t *testing.T) {
	dir, _ := runModule(t, "tracker", "0")
	run, err := track.Open(filepath.Join(dir, "runs")).Find("halving")
	require.NoError(t, err)
	require.Equal(t, 20, run.Metrics["remainder"].Count)
	page, err := os.ReadFile(filepath.Join(dir, "curves.html"))
	require.NoError(t, err)
	require.Contains(t, string(page), "remainder")
}

func TestAnotherModuleCaptionsFromGoroutines(t *testing.T) {
	scenes, l := t.TempDir(), lab.Lab{Runs: t.TempDir(), Device: "cpu", Status: io.Discard}
	require.NoError(t, dataset.DrawScenes(scenes, 300, 1))
	e, err := experiment.Load("demo-small", "data.dir="+scenes, "train.epochs=20", "train.best_by=loss", "score.splits=val")
	require.NoError(t, err)
	run, err := l.Train(t.Context(), e)
	require.NoError(t, err)
	photos, err := dataset.FindImages(scenes)
	require.NoError(t, err)
	captioner, err := l.Captioner(t.Context(), run, lab.Options{})
	require.NoError(t, err)
	defer captioner.Close()
	want, err := captioner.CaptionFiles(t.Context(), photos[:7]...)
	require.NoError(t, err)
	require.NotEqual(t, want[1:], want[:6], "equal captions would hide a mix-up")

	compilations := func(images int) int {
		dump := t.TempDir()
		t.Setenv("XLA_FLAGS", "--xla_dump_to="+dump)
		_, got := runModule(t, "captioner", "1", append([]string{run.Dir}, photos[:images]...)...)
		require.Equal(t, want[:images], strings.Split(got, "\n"))
		programs, err := fs.Glob(os.DirFS(dump), "*.before_optimizations.txt")
		require.NoError(t, err)
		require.NotEmpty(t, programs)
		return len(programs)
	}
	require.Equal(t, compilations(1), compilations(7), "only the first call compiles")
}

func TestTheReleasedNotebooksAndDocsStillCompile(t *testing.T) {
	_, packages := goInModule(t, "released", "1", "list", "-mod=mod", "-export", "./...") // which compiles each
	require.Len(t, strings.Fields(packages), 15)
}
