package track

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
)

func TestAnyHistoryReadsBackAsAListWould(t *testing.T) {
	long := strings.Repeat("train/", 30)
	names := []string{"", "a", "b/é", long + "x", long + "y"}
	for seed := range uint64(5) {
		random, w := rand.New(rand.NewPCG(seed, 0)), create(t, Open(t.TempDir()), "random")
		want, mark := map[string][]uint64{}, Mark{}
		for range 25 {
			switch random.IntN(6) {
			case 0:
				mark = must(w.Sync())
			case 1:
				require.NoError(t, w.Rewind(mark))
				for name := range want {
					want[name] = want[name][:mark[name]]
				}
			case 2:
				w = must(finish(t, w, Interrupted).Resume(""))
			default:
				for range 1 << random.IntN(13) {
					name, bits := names[random.IntN(1+random.IntN(len(names)))], random.Uint64()
					w.Log(name, int64(len(want[name])), 0, math.Float64frombits(bits))
					want[name] = append(want[name], bits)
				}
			}
		}
		must(w.Sync())
		live := must(ReadRun(w.Dir()))
		before := must(live.Points())
		run := finish(t, w, Finished)
		for _, name := range names {
			for _, points := range [][]Point{before[name], must(run.Metric(name))} {
				require.Len(t, points, len(want[name]), "seed %d", seed)
				for i, point := range points {
					if point.Name != name || point.Step != int64(i) || math.Float64bits(point.Value) != want[name][i] {
						t.Fatalf("seed %d: point %d of %q is %+v", seed, i, name, point)
					}
				}
			}
			require.Len(t, want[name], run.Metrics[name].Count)
		}
		absent, _ := run.Metric("absent")
		require.Empty(t, absent)
	}
}

func TestTheLaterAttemptWinsWithoutAMark(t *testing.T) {
	w := create(t, Open(t.TempDir()), "twice")
	for step := range int64(4) {
		w.Log("a", step, 0, 9)
		w.Log("untouched", step, 0, 9)
	}
	w = must(finish(t, w, Interrupted).Resume(""))
	w.Log("a", 2, 0, 1)
	must(w.Sync())
	w.Log("a", 2, 0, 2) // within an attempt, a step may have several points
	run := finish(t, w, Finished)
	require.Equal(t, []float64{9, 9, 1, 2}, values(t, run.Dir))
	require.Equal(t, 4, run.Metrics["untouched"].Count)
}

func TestMemoryAndFilesStayFewOverALongRun(t *testing.T) {
	w := create(t, Open(t.TempDir()), "long")
	for step := range int64(50) {
		w.Log("a", step, 0, 0)
		must(w.Sync())
	}
	require.LessOrEqual(t, len(must(parquetFiles(filepath.Join(w.Dir(), metricsDir)))), 2)

	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const count = 3 * compactRows // 57 MB, were they kept
	before := heap()
	for step := range int64(count) {
		w.Log("b", step, 0, float64(step))
	}
	must(w.Sync()) // on a busy machine, points may still be waiting for the disk
	require.Less(t, heap()-before, int64(30<<20))
	points := must(finish(t, w, Finished).Metric("b"))
	require.Len(t, points, count)
	for i, point := range points {
		if point.Value != float64(i) {
			t.Fatalf("point %d is %+v", i, point)
		}
	}
}

func TestALostSegmentIsNamed(t *testing.T) {
	w := create(t, Open(t.TempDir()), "holed")
	w.Log("a", 0, 0, 1)
	run := finish(t, w, Finished)
	require.NoError(t, os.Remove(segmentPath(filepath.Join(run.Dir, metricsDir), 0)))
	_, err := run.Metric("a")
	require.ErrorContains(t, err, "metrics is damaged: it has 0 of the 1 points of a")
	_, err = run.Points()
	require.ErrorContains(t, err, "metrics is damaged")
}

func TestARunEndsThoughAnOldSegmentIsDamaged(t *testing.T) {
	w := create(t, Open(t.TempDir()), "rotten")
	testenv.Write(t, w.Dir(), "metrics/00000000.parquet", "rot")
	w.Log("a", 0, 0, 1)
	_, err := w.Close(Finished, nil)
	require.ErrorContains(t, err, "00000000.parquet is damaged")
	require.Equal(t, Finished, must(ReadRun(w.Dir())).Status)
	require.FileExists(t, filepath.Join(w.Dir(), "metrics/00000001.parquet"))
}

func TestRecordEndsARunByItsOutcome(t *testing.T) {
	store := Open(t.TempDir())
	for cause, want := range map[error]Status{nil: Finished, errors.New("no"): Failed, fmt.Errorf("stop: %w", context.Canceled): Interrupted} {
		run, err := Record(store, Spec{}, 1, func(*Writer) error { return cause })
		require.ErrorIs(t, err, cause)
		require.Equal(t, want, run.Status)
	}
	require.PanicsWithValue(t, "oh", func() {
		_, _ = Record(store, Spec{Name: "panics"}, 1, func(w *Writer) error {
			w.Log("a", 0, 0, 7)
			panic("oh")
		})
	})
	run := must(store.Find("panics"))
	require.Equal(t, Failed, run.Status)
	require.Equal(t, []float64{7}, values(t, run.Dir))

	_, err := Record(store, Spec{Name: "odd"}, math.NaN(), nil)
	require.ErrorContains(t, err, "the settings of run odd cannot be stored")
	_, err = store.Create(Spec{Config: []byte("{")})
	require.Error(t, err)
	require.Len(t, must(os.ReadDir(store.Dir())), 4, "a run that cannot start leaves nothing")
}

func TestFilesStayInsideTheRun(t *testing.T) {
	w := create(t, Open(t.TempDir()), "files")
	for _, name := range []string{"", ".", "..", "../run.json", "/absolute", "a/../../b"} {
		require.ErrorContains(t, w.WriteFile(name, strings.NewReader("x")), "must be a path inside the run")
	}
	require.NoError(t, w.WriteFile("run.json", strings.NewReader("mine")))
	require.Equal(t, "mine", string(must(fs.ReadFile(finish(t, w, Finished).Files(), "run.json"))))
}

func TestRemoveDeletesOnlyRunsThatAreDoneWith(t *testing.T) {
	store := Open(t.TempDir())
	done, torn, live := finish(t, create(t, store, "done"), Finished), finish(t, create(t, store, "torn"), Failed), create(t, store, "live")
	elsewhere := finish(t, create(t, Open(t.TempDir()), "elsewhere"), Finished)
	testenv.Write(t, torn.Dir, runFile, "{")
	foreign := testenv.Write(t, store.Dir(), "project/run.json", `{"script": "mine"}`)
	require.NoError(t, os.Symlink(elsewhere.Dir, filepath.Join(done.Dir, "link")))
	require.NoError(t, os.Symlink(elsewhere.Dir, filepath.Join(store.Dir(), "linked")))

	for ref, want := range map[string]string{
		"live": "is being written by another process", elsewhere.Dir: "only runs there are removed",
		"project": "is not the record of a run", "..": "no run", ".": "no run", "": "is needed",
	} {
		_, err := store.Remove("done", ref)
		require.ErrorContains(t, err, want)
		require.DirExists(t, done.Dir)
	}
	require.Equal(t, []string{done.Dir, torn.Dir, filepath.Join(store.Dir(), "linked")}, must(store.Remove("done", done.ID, torn.ID, "linked")))
	require.Len(t, must(os.ReadDir(store.Dir())), 2)
	require.DirExists(t, live.Dir())
	require.FileExists(t, foreign)
	require.FileExists(t, filepath.Join(elsewhere.Dir, runFile))
}

func TestTags(t *testing.T) {
	run := finish(t, create(t, Open(t.TempDir()), "tagged"), Finished)
	require.NoError(t, run.Tag("a", "</script>", "a", "b"))
	require.NoError(t, run.Untag("b"))
	require.ErrorContains(t, run.Untag("a", "c"), `has no tag "c"`)
	require.ErrorContains(t, run.Tag("d", " "), "must be text of 1 to 200 characters")
	require.Equal(t, []string{"a", "</script>"}, must(ReadRun(run.Dir)).Tags)
}
