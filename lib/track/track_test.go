package track

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
)

func create(t testing.TB, store Store, name string) *Writer {
	t.Helper()
	w, err := store.Create(Spec{Name: name})
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = w.Close(Interrupted, nil) })
	return w
}

func finish(t testing.TB, w *Writer, status Status) *Run {
	t.Helper()
	run, err := w.Close(status, nil)
	require.NoError(t, err)
	return run
}

// values returns those of the metric "a".
func values(t *testing.T, dir string) (all []float64) {
	t.Helper()
	run, err := ReadRun(dir)
	require.NoError(t, err)
	points, err := run.Metric("a")
	require.NoError(t, err)
	for _, point := range points {
		all = append(all, point.Value)
	}
	return all
}

func TestOtherReadersSeeEachPointOnceAndExactly(t *testing.T) {
	w := create(t, Open(t.TempDir()), "odd values")
	for step, value := range []float64{math.NaN(), math.Inf(1), 0, math.Inf(-1), 0.1} {
		w.Log([]string{"a", "b\xff"}[step%2], int64(step), 0, value)
		_, err := w.Sync()
		require.NoError(t, err)
	}
	const rows = "[(0, 'a', nan), (1, 'b\uFFFD', inf), (2, 'a', 0.0), (3, 'b\uFFFD', -inf), (4, 'a', 0.1)]\n"
	const want = "name string, step int64, epoch double, time timestamp[us, tz=UTC], elapsed double, value double\n" + rows + rows
	require.Equal(t, want, testenv.Python(t, "testdata/read.py", filepath.Join(w.Dir(), "metrics")), "while it is live")
	finish(t, w, Finished)
	require.Equal(t, want, testenv.Python(t, "testdata/read.py", filepath.Join(w.Dir(), "metrics")), "once it is compacted")
}

func TestSummariesHoldAnyValue(t *testing.T) {
	w := create(t, Open(t.TempDir()), "odd values")
	for step, value := range []float64{math.NaN(), 2, math.Inf(1), math.NaN()} {
		w.Log("a", int64(step), 0, value)
	}
	run, err := ReadRun(finish(t, w, Finished).Dir)
	require.NoError(t, err)
	require.Equal(t, "{4 NaN 3 +Inf 2}", fmt.Sprint(run.Metrics["a"]))
}

func TestPointsReachTheDiskUnasked(t *testing.T) {
	w := create(t, Open(t.TempDir()), "busy")
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for step := range int64(500) {
				w.Log("a", step, 0, 1)
			}
		})
	}
	group.Wait()
	require.Eventually(t, func() bool { return len(values(t, w.Dir())) == 2000 }, 20*time.Second, 50*time.Millisecond)
}

func TestAResumeDropsWhatCameAfterItsMark(t *testing.T) {
	w := create(t, Open(t.TempDir()), "twice")
	w.Log("a", 1, 0, 1)
	mark, err := w.Sync()
	require.NoError(t, err)
	w.Log("a", 2, 0, 9)
	w.Log("b", 2, 0, 9)
	run := finish(t, w, Interrupted)

	w, err = run.Resume("cpu")
	require.NoError(t, err)
	require.NoError(t, w.Rewind(mark))
	w.Log("a", 2, 0, 2)
	run = finish(t, w, Finished)
	require.Equal(t, []float64{1, 2}, values(t, run.Dir))
	require.Equal(t, Summary{2, 2, 2, 2, 2}, run.Metrics["a"])
	require.NotContains(t, run.Metrics, "b")
	require.Equal(t, "cpu", run.Attempts[1].Device)
	_, err = run.Resume("cpu")
	require.ErrorContains(t, err, "has finished")
}

func TestARunIsLiveOnlyWhileItsLockIsHeld(t *testing.T) {
	w := create(t, Open(t.TempDir()), "live")
	run, err := ReadRun(w.Dir())
	require.NoError(t, err)
	require.Equal(t, Running, run.Status)
	_, err = run.Resume("")
	require.ErrorContains(t, err, "being written by another process")

	require.NoError(t, w.lock.Close()) // as the system does when a process dies
	run, err = ReadRun(w.Dir())
	require.NoError(t, err)
	require.Equal(t, Interrupted, run.Status)
}

func TestACompactionCutShortLosesNothing(t *testing.T) {
	w := create(t, Open(t.TempDir()), "cut")
	w.Log("a", 1, 0, 7)
	run := finish(t, w, Interrupted)
	require.NoError(t, os.Rename(filepath.Join(run.Dir, metricsDir), filepath.Join(run.Dir, nextDir)))
	require.Equal(t, []float64{7}, values(t, run.Dir))
	w, err := run.Resume("")
	require.NoError(t, err)
	require.Equal(t, []float64{7}, values(t, finish(t, w, Finished).Dir))
	require.NoDirExists(t, filepath.Join(run.Dir, nextDir))
}

func TestFind(t *testing.T) {
	store := Open(t.TempDir())
	const odd = "../</script>/x"
	old, latest, other := create(t, store, odd), create(t, store, odd), create(t, store, "flickr8k")
	require.NotEqual(t, old.ID(), latest.ID())
	require.Equal(t, store.Dir(), filepath.Dir(old.Dir()))
	elsewhere := create(t, Open(t.TempDir()), "copied")
	_, err := store.Find(odd)
	require.ErrorContains(t, err, "none of the 2 runs named")
	finish(t, old, Finished)
	for ref, want := range map[string]*Writer{odd: old, latest.ID(): latest, "flickr8k": other, old.ID(): old, other.ID()[:6]: other, elsewhere.Dir(): elsewhere} {
		run, err := store.Find(ref)
		require.NoError(t, err)
		require.Equal(t, want.ID(), run.ID)
	}
	finish(t, latest, Finished)
	require.Equal(t, latest.ID(), must(store.Find(odd)).ID)
	_, err = store.Find("flikr8k")
	require.ErrorContains(t, err, "did you mean flickr8k?")
}

func TestADamagedRunIsNamedAndHidesNoOther(t *testing.T) {
	store := Open(t.TempDir())
	sound := finish(t, create(t, store, "sound"), Finished)
	testenv.Write(t, store.Dir(), "torn/run.json", `{"format": 1, "id": "to`)
	testenv.Write(t, store.Dir(), "newer/run.json", `{"format": 2, "id": ["of another type"]}`)
	testenv.Write(t, store.Dir(), "README.md", "")
	runs, err := store.List()
	require.Len(t, runs, 1)
	require.ErrorContains(t, err, "torn/run.json is damaged")
	require.ErrorContains(t, err, "newer/run.json has format 2")

	testenv.Write(t, sound.Dir, "metrics/00000001.parquet", "PAR1 torn")
	_, err = sound.Points()
	require.ErrorContains(t, err, "00000001.parquet is damaged")
}

func TestWritingATablesPartAgainReplacesIt(t *testing.T) {
	type row struct {
		Text string `parquet:"text"`
	}
	w := create(t, Open(t.TempDir()), "tables")
	for i, text := range []string{"first", "dropped", "second"} {
		require.NoError(t, WriteTable(w, "notes", min(i, 1), []row{{text}}))
	}
	require.Error(t, WriteTable(w, "../notes", 0, []row{}))
	rows, err := ReadTable[row](finish(t, w, Finished), "notes")
	require.NoError(t, err)
	require.Equal(t, []row{{"first"}, {"second"}}, rows)
}

func TestDifferences(t *testing.T) {
	require.Equal(t, []Difference{{"only", []string{"", "x"}}, {"train.rates", []string{"[1,2]", "[1]"}}}, Differences([]*Run{
		{Config: json.RawMessage(`{"name": "a", "train": {"epochs": 3, "rates": [1, 2]}, "only": null}`)},
		{Config: json.RawMessage(`{"name": "b", "train": {"epochs": 3, "rates": [1]}, "only": "x"}`)},
	}))
}

func TestWriteRunMakesARunAndNeverReplacesOne(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, WriteRun(dir, Run{ID: "copy", Status: Finished}))
	require.ErrorContains(t, WriteRun(dir, Run{ID: "other", Status: Finished}), "is a run already")
	run, err := ReadRun(dir)
	require.NoError(t, err)
	require.Equal(t, "copy", run.ID)
}
