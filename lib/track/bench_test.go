package track

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// BenchmarkLog logs flat out, so its time includes that of writing the points.
func BenchmarkLog(b *testing.B) {
	w := create(b, Open(b.TempDir()), "fast")
	for step := int64(0); b.Loop(); step++ {
		w.Log("train/loss", step, float64(step)/1000, rand.Float64())
	}
	require.NoError(b, w.Err())
}

// storeOfCopies fills a store with hard links to some of a run's files, which
// takes little time or room. The files are in the system's cache, as those of
// any runs are when they are read a second time.
func storeOfCopies(b *testing.B, count int, dir string, files ...string) Store {
	store, source := Open(b.TempDir()), b.TempDir()
	require.NoError(b, os.CopyFS(source, os.DirFS(dir)))
	for i := range count {
		for _, file := range files {
			link := filepath.Join(store.Dir(), fmt.Sprint(i), file)
			require.NoError(b, os.MkdirAll(filepath.Dir(link), 0o755))
			require.NoError(b, os.Link(filepath.Join(source, file), link))
		}
	}
	return store
}

// BenchmarkList lists 10,000 captioning runs.
func BenchmarkList(b *testing.B) {
	const count = 10_000
	store := storeOfCopies(b, count, "../lab/testdata/format-1", runFile, tagsFile)
	b.Run("all", func(b *testing.B) {
		for b.Loop() {
			require.Len(b, must(store.List()), count)
		}
	})
	b.Run("where", func(b *testing.B) {
		for b.Loop() {
			require.Len(b, must(store.Select(`train.epochs > 0 and "fixture" in tags`)), count)
		}
	})
}

// BenchmarkMetric lists 1,000 runs of 10 metrics × 10,000 points, and reads one
// metric from each, two runs at a time.
func BenchmarkMetric(b *testing.B) {
	const steps = 10_000
	w := create(b, Open(b.TempDir()), "wide")
	for step := range int64(steps) {
		for metric := range 10 {
			w.Log(fmt.Sprint("metric", metric), step, float64(step)/1000, rand.Float64())
		}
	}
	store := storeOfCopies(b, 1000, finish(b, w, Finished).Dir, runFile, tagsFile, segmentPath(metricsDir, 0))
	for b.Loop() {
		var readers errgroup.Group
		readers.SetLimit(2)
		for _, run := range must(store.List()) {
			readers.Go(func() error {
				points, err := run.Metric("metric5")
				if err == nil && len(points) != steps {
					err = fmt.Errorf("read %d points", len(points))
				}
				return err
			})
		}
		require.NoError(b, readers.Wait())
	}
}
