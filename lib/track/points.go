package track

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/caplab/caplab/internal/base/fileio"
)

// A Point is one logged value, and one row of the files under metrics/.
// Its floats are stored plainly, since Spark cannot read byte-stream-split ones.
type Point struct {
	Name  string    `parquet:"name,dict"`
	Step  int64     `parquet:"step,delta"`
	Epoch float64   `parquet:"epoch"`
	Time  time.Time `parquet:"time,timestamp(microsecond)"`
	// Elapsed is [Run.Elapsed] at the time.
	Elapsed float64 `parquet:"elapsed"`
	Value   float64 `parquet:"value"`
}

// ErrNoMetric is matched by the error for a name that a run has not logged.
var ErrNoMetric = errors.New("has not logged")

// Metric returns one metric's points in the order that they were logged. If the run lacks it, the error lists those that
// it has, unless it is still running. It skips the other metrics, so it is the fast way to read many runs.
func (r *Run) Metric(name string) (points []Point, err error) {
	err = r.readSegments(func(paths []string) error {
		points = nil
		for _, path := range paths {
			wanted := func(group parquet.RowGroup) bool { return mayHold(group, name) }
			if err := fileio.ScanParquet[Point](path, wanted, func(group parquet.RowGroup) (err error) {
				start := len(points)
				if points, err = appendPoints(points, group); err == nil {
					own := slices.DeleteFunc(points[start:], func(p Point) bool { return p.Name != name })
					points = points[:start+len(own)]
				}
				return err
			}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err = r.checkCount(name, len(points)); err == nil && len(points) == 0 && r.Status != Running {
		err = fmt.Errorf("run %s %w %q; it has: %s", r.ID, ErrNoMetric, name, cmp.Or(strings.Join(slices.Sorted(maps.Keys(r.Metrics)), ", "), "none"))
	}
	return points, err
}

// Points returns each metric's points, in the order that they were logged.
func (r *Run) Points() (byName map[string][]Point, err error) {
	byName = map[string][]Point{}
	err = r.readSegments(func(paths []string) error {
		clear(byName)
		return eachSegment(paths, func(points []Point) error {
			for _, point := range points {
				byName[point.Name] = append(byName[point.Name], point)
			}
			return nil
		})
	})
	for name := range r.Metrics {
		err = cmp.Or(err, r.checkCount(name, len(byName[name])))
	}
	if err != nil {
		return nil, err
	}
	return byName, nil
}

// checkCount notices a missing file. Only in a run that has ended must the
// summaries agree with the points.
func (r *Run) checkCount(name string, count int) error {
	if want := r.Metrics[name].Count; r.Status.ended() && count < want {
		return fmt.Errorf("%s is damaged: it has %d of the %d points of %s", filepath.Join(r.Dir, metricsDir), count, want, name)
	}
	return nil
}

// eachSegment visits the points of each file, in a slice that is used again.
func eachSegment(paths []string, visit func([]Point) error) error {
	var points []Point
	for _, path := range paths {
		points = points[:0]
		if err := fileio.ScanParquet[Point](path, nil, func(group parquet.RowGroup) (err error) {
			points, err = appendPoints(points, group)
			return err
		}); err != nil {
			return err
		}
		if err := visit(points); err != nil {
			return err
		}
	}
	return nil
}

// readSegments calls read with the files of points, and calls it afresh if the
// writer swapped their folder meanwhile.
func (r *Run) readSegments(read func(paths []string) error) (err error) {
	for range 20 {
		if err = r.readUnswapped(read); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if len(r.Metrics) == 0 {
		return nil // a copy that dropped the empty folder
	}
	return fmt.Errorf("run %s has lost its metrics: %w", r.ID, err)
}

func (r *Run) readUnswapped(read func(paths []string) error) error {
	dir := r.segmentsDir()
	held, err := os.Open(dir) // while it is open, no other folder can take its identity
	if err != nil {
		return err
	}
	defer held.Close()
	before, err := held.Stat()
	if err != nil {
		return err
	}
	paths, err := parquetFiles(dir)
	if err == nil {
		err = read(paths)
	}
	if after, statErr := os.Stat(dir); statErr != nil || !os.SameFile(before, after) || dir != r.segmentsDir() {
		return fs.ErrNotExist
	}
	return err
}

func (r *Run) segmentsDir() string {
	if fileio.Exists(filepath.Join(r.Dir, metricsDir)) {
		return filepath.Join(r.Dir, metricsDir)
	}
	return filepath.Join(r.Dir, nextDir)
}

// parquetFiles lists a folder's finished Parquet files, in the order of their names.
func parquetFiles(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".parquet") && name[0] != '.' {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, err
}

func segmentPath(dir string, number int) string {
	return filepath.Join(dir, fmt.Sprintf("%08d.parquet", number))
}
