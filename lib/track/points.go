package track

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/caplab/caplab/internal/durable"
)

// A Point is one logged value, and one row of the files under metrics/.
type Point struct {
	Name  string    `parquet:"name,dict"`
	Step  int64     `parquet:"step,delta"`
	Epoch float64   `parquet:"epoch,split"`
	Time  time.Time `parquet:"time,timestamp(microsecond)"`
	// Elapsed is [Run.Elapsed] at the time.
	Elapsed float64 `parquet:"elapsed,split"`
	Value   float64 `parquet:"value,split"`
}

// A rewrite fills nextDir, moves metricsDir to oldDir, and moves nextDir into
// its place. So whenever metricsDir is missing, nextDir is complete.
const (
	metricsDir = "metrics"
	nextDir    = ".metrics-next"
	oldDir     = ".metrics-old"
)

// Points returns each metric's points, in the order that they were logged.
func (r *Run) Points() (points map[string][]Point, err error) {
	// A file vanishes only if the writer swaps the folder during the read.
	for range 3 {
		for _, dir := range []string{metricsDir, nextDir} {
			if points, err = readSegments(filepath.Join(r.Dir, dir)); !errors.Is(err, fs.ErrNotExist) {
				return points, err
			}
		}
	}
	if len(r.Metrics) == 0 {
		return map[string][]Point{}, nil // a copy that dropped the empty folder
	}
	return nil, fmt.Errorf("run %s has lost its metrics: %w", r.ID, err)
}

func readSegments(dir string) (map[string][]Point, error) {
	points, err := readParts[Point](dir)
	byName := map[string][]Point{}
	for _, point := range points {
		byName[point.Name] = append(byName[point.Name], point)
	}
	return byName, err
}

// readParts reads a folder's Parquet files in the order of their names.
func readParts[T any](dir string) (rows []T, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".parquet") && name[0] != '.' {
			part, err := durable.ReadParquet[T](filepath.Join(dir, name))
			if err != nil {
				return nil, err
			}
			rows = append(rows, part...)
		}
	}
	return rows, err
}

func segmentPath(dir string, number int) string {
	return filepath.Join(dir, fmt.Sprintf("%08d.parquet", number))
}

// rewrite replaces the run's segments with a single one, numbered zero. It has
// a row group for each metric, so that a reader can skip the others.
func (r *Run) rewrite(points map[string][]Point) error {
	live, next, old := filepath.Join(r.Dir, metricsDir), filepath.Join(r.Dir, nextDir), filepath.Join(r.Dir, oldDir)
	if _, err := os.Stat(live); err != nil { // a new run, or a swap that was cut short
		if err := os.MkdirAll(next, 0o755); err != nil {
			return err
		}
		if err := os.Rename(next, live); err != nil {
			return err
		}
	}
	if err := errors.Join(os.RemoveAll(next), os.RemoveAll(old)); err != nil {
		return err
	}
	r.Metrics = map[string]Summary{}
	var groups [][]Point
	for _, name := range slices.Sorted(maps.Keys(points)) {
		groups = append(groups, points[name])
		r.summarize(points[name])
	}
	if err := durable.WriteParquet(segmentPath(next, 0), groups...); err != nil {
		return err
	}
	if err := os.Rename(live, old); err != nil {
		return err
	}
	if err := os.Rename(next, live); err != nil {
		return err
	}
	return os.RemoveAll(old)
}
