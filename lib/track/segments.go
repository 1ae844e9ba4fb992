package track

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/fileio"
)

// A compaction fills nextDir, moves metricsDir to oldDir, and moves nextDir
// into its place. So whenever metricsDir is missing, nextDir is complete.
const (
	metricsDir = "metrics"
	nextDir    = ".metrics-next"
	oldDir     = ".metrics-old"
)

const (
	// The last segment is written anew with each flush until it has liveRows, so
	// a slow logger does not make a file a second.
	liveRows = 4096
	// compactRows bounds the points that a compaction holds in memory.
	compactRows = 1 << 18
	// Metrics with fewer than groupRows share a row group, since each group
	// adds to the footer that every reader parses.
	groupRows = 512
)

// segments writes the files under metrics/.
type segments struct {
	runDir string
	last   int     // the number of the segment that is being filled
	rows   []Point // what that one holds
}

func (s *segments) path(name string) string { return filepath.Join(s.runDir, name) }

// add stores points. After an error it can be called again with the same ones.
func (s *segments) add(points []Point) error {
	if err := s.finishSwap(); err != nil {
		return err
	}
	rows := append(s.rows, points...)
	if err := fileio.WriteParquet(segmentPath(s.path(metricsDir), s.last), rows); err != nil {
		return err
	}
	if s.rows = rows; len(rows) >= liveRows {
		s.last, s.rows = s.last+1, nil
	}
	return nil
}

// open makes the folder of points ready, however the last writer left it.
func (s *segments) open() error {
	if !fileio.Exists(s.path(nextDir)) {
		return os.MkdirAll(s.path(metricsDir), 0o755)
	}
	return s.finishSwap()
}

func (s *segments) finishSwap() error {
	if fileio.Exists(s.path(metricsDir)) {
		return nil
	}
	return os.Rename(s.path(nextDir), s.path(metricsDir))
}

// compact replaces the segments with a few in which each metric has its own row
// group, and the run's summaries with those of what stays. keep is asked about
// each point, with the number of its metric's points that came before it.
func (s *segments) compact(run *Run, keep func(p Point, index int) bool) error {
	live, next, old := s.path(metricsDir), s.path(nextDir), s.path(oldDir)
	if err := s.finishSwap(); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(next), os.RemoveAll(old)); err != nil {
		return err
	}
	summaries := map[string]Summary{}
	files, err := regroup(live, next, keep, func(points []Point) { summarize(summaries, run.Minimize, points) })
	if err == nil {
		err = os.Rename(live, old)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(next)) // the disk may be full
	}
	s.last, s.rows, run.Metrics = files, nil, summaries
	if err := s.finishSwap(); err != nil {
		return err
	}
	return os.RemoveAll(old)
}

// regroup copies the points that stay from one folder to another, and shows them to seen.
func regroup(from, to string, keep func(Point, int) bool, seen func([]Point)) (files int, err error) {
	byName, held, before := map[string][]Point{}, 0, map[string]int{}
	write := func() error {
		var groups [][]Point
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			seen(byName[name])
			if last := len(groups) - 1; last >= 0 && max(len(groups[last]), len(byName[name])) < groupRows {
				groups[last] = append(groups[last], byName[name]...)
			} else {
				groups = append(groups, byName[name])
			}
		}
		clear(byName)
		files, held = files+1, 0
		return fileio.WriteParquet(segmentPath(to, files-1), groups...)
	}
	paths, err := parquetFiles(from)
	if err != nil {
		return 0, err
	}
	err = eachSegment(paths, func(points []Point) error {
		for _, point := range points {
			if held == compactRows {
				if err := write(); err != nil {
					return err
				}
			}
			if keep(point, before[point.Name]) {
				byName[point.Name], held = append(byName[point.Name], point), held+1
			}
			before[point.Name]++
		}
		return nil
	})
	if err == nil {
		err = write() // even with no points, so that a query of *.parquet finds a file
	}
	return files, err
}

func keepAll(Point, int) bool { return true }
