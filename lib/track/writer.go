package track

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/caplab/caplab/internal/durable"
)

// flushEvery leaves room for the write itself within the second that a crash may lose.
const flushEvery = 750 * time.Millisecond

// A Writer logs to one run, and holds the lock that marks the run as live. It
// is safe for concurrent use.
type Writer struct {
	id, dir string
	lock    *flock.Flock
	log     *os.File
	origin  time.Time // when the run would have begun, had it never paused
	stop    context.CancelFunc

	pendingMu sync.Mutex // never held during a write, so that Log does not wait for the disk
	pending   []Point

	mu       sync.Mutex
	run      *Run
	segments int
	closed   bool
}

// Resume reopens an interrupted run for writing on the named device. Call
// [Writer.Rewind] next if it goes on from an earlier checkpoint.
func (r *Run) Resume(device string) (*Writer, error) {
	return start(r.Dir, device, func() (*Run, error) {
		run, err := readRecord(r.Dir)
		if err == nil && (run.Status == Finished || run.Status == Failed) {
			err = fmt.Errorf("run %s has %s, and cannot be resumed", run.ID, run.Status)
		}
		return run, err
	})
}

// start takes the lock in dir, and only then asks for the run.
func start(dir, device string, read func() (*Run, error)) (_ *Writer, err error) {
	w := &Writer{dir: dir, lock: flock.New(filepath.Join(dir, lockFile), flock.SetPermissions(0o644))}
	// A reader holds the lock for an instant, to see whether anyone else does.
	brief, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if _, err := w.lock.TryLockContext(brief, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("run %s is being written by another process", filepath.Base(dir))
	} else if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, w.lock.Close())
		}
	}()
	if w.run, err = read(); err != nil {
		return nil, err
	}
	w.id, w.origin = w.run.ID, time.Now().Add(-time.Duration(w.run.Elapsed*float64(time.Second)))
	// Scores are final, so those of an attempt that did not finish are dropped.
	w.run.Status, w.run.Error, w.run.Scores, w.run.Signatures = Running, "", map[string]map[string]float64{}, map[string]string{}
	w.run.Attempts = append(w.run.Attempts, Attempt{
		Started: time.Now().UTC(), Command: os.Args, Device: device,
		Go: runtime.Version() + " " + runtime.GOOS + "/" + runtime.GOARCH,
	})
	if err := w.compact(nil); err != nil {
		return nil, err
	}
	if w.log, err = os.OpenFile(filepath.Join(dir, logFile), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644); err != nil {
		return nil, err
	}
	var flushing context.Context
	flushing, w.stop = context.WithCancel(context.Background())
	go w.flushUntil(flushing)
	return w, nil
}

// ID is the run's id.
func (w *Writer) ID() string { return w.id }

// Dir is the run's folder, where its program may keep files of its own.
func (w *Writer) Dir() string { return w.dir }

// Log records a value, which may be NaN or infinite. If it cannot be written,
// [Writer.Sync] and [Writer.Close] say so.
func (w *Writer) Log(name string, step int64, epoch, value float64) {
	now := time.Now()
	// Parquet readers refuse a file that holds invalid UTF-8.
	point := Point{strings.ToValidUTF8(name, "\uFFFD"), step, epoch, now, now.Sub(w.origin).Seconds(), value}
	w.pendingMu.Lock()
	defer w.pendingMu.Unlock()
	w.pending = append(w.pending, point)
}

// Print adds a line to log.txt, after the time.
func (w *Writer) Print(line string) {
	// A full disk also fails the next flush, which is what reports it.
	_, _ = fmt.Fprintln(w.log, time.Now().UTC().Format(time.RFC3339), line)
}

// SetScores records the final results on one set of data, leaving out any that
// is not finite. The signature says how they were measured, and may be empty.
func (w *Writer) SetScores(data, signature string, scores map[string]float64) {
	scores = maps.Clone(scores)
	maps.DeleteFunc(scores, func(_ string, value float64) bool { return math.IsNaN(value) || math.IsInf(value, 0) })
	w.mu.Lock()
	defer w.mu.Unlock()
	w.run.Scores[data], w.run.Signatures[data] = scores, signature
}

// Amend replaces the run's [Run.Config] and [Run.Details].
func (w *Writer) Amend(config, details json.RawMessage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.run.Config, w.run.Details = config, details
}

// A Mark is a place in a run's log: how many points each metric had. Keep one
// in each checkpoint.
type Mark map[string]int

// Sync puts all that was logged on disk, and marks the place.
func (w *Writer) Sync() (Mark, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.flush()
	mark := Mark{}
	for name, summary := range w.run.Metrics {
		mark[name] = summary.Count
	}
	return mark, err
}

// Rewind drops the points that were logged after a mark, so that work done
// again is logged once. The empty mark drops them all.
func (w *Writer) Rewind(mark Mark) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.flush(); err != nil {
		return err
	}
	return w.compact(func(name string, count int) int { return min(count, mark[name]) })
}

// Close ends the run with a status, and the cause if it is not [Finished]. It
// returns the run as it then stands.
func (w *Writer) Close(status Status, cause error) (*Run, error) {
	w.stop()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return w.run, fmt.Errorf("run %s is already closed", w.id)
	}
	err := w.flush()
	w.closed = true
	if err == nil {
		w.run.Status = cmp.Or(status, Finished)
		if cause != nil {
			w.run.Error = cause.Error()
		}
		err = w.compact(nil)
	}
	return w.run, errors.Join(err, w.log.Close(), w.lock.Close())
}

func (w *Writer) flushUntil(stopped context.Context) {
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	for {
		select {
		case <-stopped.Done():
			return
		case <-ticker.C:
			w.mu.Lock()
			_ = w.flush() // the points stay pending, and Sync or Close meets the error again
			w.mu.Unlock()
		}
	}
}

func (w *Writer) flush() error {
	w.pendingMu.Lock()
	points := w.pending
	w.pendingMu.Unlock()
	if len(points) == 0 || w.closed {
		return nil
	}
	if err := durable.WriteParquet(segmentPath(filepath.Join(w.dir, metricsDir), w.segments+1), points); err != nil {
		return err
	}
	w.segments++
	w.pendingMu.Lock()
	w.pending = w.pending[len(points):]
	w.pendingMu.Unlock()
	w.run.summarize(points)
	return w.save()
}

// compact merges the segments. keep, if given, says how many of a metric's points stay.
func (w *Writer) compact(keep func(name string, count int) int) error {
	points, err := w.run.Points()
	if err != nil {
		return err
	}
	if keep != nil {
		for name, series := range points {
			points[name] = series[:keep(name, len(series))]
		}
	}
	if err := w.run.rewrite(points); err != nil {
		return err
	}
	w.segments = 0
	return w.save()
}

func (w *Writer) save() error {
	w.run.Elapsed = time.Since(w.origin).Seconds()
	return w.run.save(w.dir)
}
