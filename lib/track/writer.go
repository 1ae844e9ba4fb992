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
	"sync"
	"time"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/secret"
	"github.com/caplab/caplab/internal/base/texttable"
)

// A Writer logs to one run, and holds the lock that marks the run as live. It
// is safe for concurrent use. A run has one writer at a time, and any number of
// processes may write runs of their own to one store.
type Writer struct {
	id, dir    string
	lock       *fileio.FileLock
	log        *os.File
	origin     time.Time // when the run would have begun, had it never paused
	stop       context.CancelFunc
	background sync.WaitGroup

	queue queue

	mu       sync.Mutex
	run      *Run
	segments segments
	// earlier has the metrics of earlier attempts that this one has yet to take up.
	earlier map[string]*inherited
	unsaved bool // run differs from run.json
	closed  bool
}

// Resume reopens an interrupted run for writing on the named device.
//
// Where it logs a metric's steps again, the later attempt wins: the earlier
// points from that step and epoch on are dropped. A point at step 0 alone drops
// nothing, as a program may log one whenever it starts. [Writer.Rewind] is
// exact, for a program that keeps a [Mark] in its checkpoints.
func (r *Run) Resume(device string) (*Writer, error) {
	return start(r.Dir, device, func() (*Run, error) {
		run, err := readRecord(r.Dir)
		if err != nil {
			return nil, err
		} else if run.Status.ended() {
			return nil, fmt.Errorf("run %s has %s, and cannot be resumed", run.ID, run.Status)
		}
		return run, fileio.RemovePartial(filepath.Join(r.Dir, runFile))
	})
}

// start takes the lock in dir, and only then asks for the run.
func start(dir, device string, read func() (*Run, error)) (_ *Writer, err error) {
	w := &Writer{dir: dir, segments: segments{runDir: dir}, earlier: map[string]*inherited{}}
	if w.lock, err = lockRun(dir); err != nil {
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
	attempt, err := newAttempt(dir, len(w.run.Attempts)+1, device)
	if err != nil {
		return nil, err
	}
	w.id, w.origin = w.run.ID, time.Now().Add(-time.Duration(w.run.Elapsed*float64(time.Second)))
	w.run.Attempts = append(w.run.Attempts, attempt)
	// Scores are final, so those of an attempt that did not finish are dropped.
	w.run.Status, w.run.Error, w.run.Scores, w.run.Signatures = Running, "", map[string]map[string]float64{}, map[string]string{}
	if err := w.segments.open(); err != nil {
		return nil, err
	}
	// A killed writer's summaries may lag its points, and this makes them anew.
	if err := w.compact(func(p Point, _ int) bool { w.inherit(p); return true }); err != nil {
		return nil, err
	}
	if w.log, err = os.OpenFile(filepath.Join(dir, logFile), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644); err != nil {
		return nil, err
	}
	var live context.Context
	live, w.stop = context.WithCancel(context.Background())
	w.background.Go(func() { w.flushUntil(live) })
	if device != "" {
		w.background.Go(func() { w.monitor(live, device) })
	}
	return w, nil
}

// ID is the run's id.
func (w *Writer) ID() string { return w.id }

// Dir is the run's folder, where its program may keep files of its own.
func (w *Writer) Dir() string { return w.dir }

// Print adds a line to log.txt, after the time.
func (w *Writer) Print(line string) {
	// A full disk also fails the next flush, which is what reports it.
	_, _ = fmt.Fprintln(w.log, time.Now().UTC().Format(time.RFC3339), texttable.PlainLines(secret.MaskAddresses(line)))
}

// SetScores records the final results on one set of data, leaving out any that
// is not finite. The signature says how they were measured, and may be empty.
func (w *Writer) SetScores(data, signature string, scores map[string]float64) {
	scores = maps.Clone(scores)
	maps.DeleteFunc(scores, func(_ string, value float64) bool { return math.IsNaN(value) || math.IsInf(value, 0) })
	w.mu.Lock()
	defer w.mu.Unlock()
	w.run.Scores[data], w.run.Signatures[data], w.unsaved = scores, signature, true
}

// Amend replaces the run's [Run.Config] and [Run.Details].
func (w *Writer) Amend(config, details json.RawMessage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.run.Config, w.run.Details, w.unsaved = config, details, true
}

// Close ends the run with a status, and the cause if it is not [Finished]. It
// returns the run as it then stands.
func (w *Writer) Close(status Status, cause error) (*Run, error) {
	w.stop()
	w.background.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return w.run, fmt.Errorf("run %s is already closed", w.id)
	}
	w.queue.close()
	err := w.flush()
	w.closed, w.run.Status = true, cmp.Or(status, Finished)
	if err == nil {
		// If this fails the points stay whole as they were, and the run still ends.
		err = w.segments.compact(w.run, keepAll)
	} else {
		w.run.Status = Interrupted
	}
	if cause = cmp.Or(cause, err); cause != nil {
		w.run.Error = cause.Error()
	}
	if saveErr := w.save(); saveErr != nil {
		w.run.Status, err = Interrupted, cmp.Or(err, saveErr)
	}
	if tags, err := readTags(w.dir); err == nil {
		w.run.Tags = tags // another process may have changed them
	}
	return w.run, errors.Join(err, w.log.Close(), w.lock.Close())
}

func (w *Writer) compact(keep func(Point, int) bool) error {
	if err := w.segments.compact(w.run, keep); err != nil {
		return err
	}
	return w.save()
}

func (w *Writer) save() error {
	if err := w.checkLock(); err != nil {
		return err
	}
	w.run.Elapsed = time.Since(w.origin).Seconds()
	err := w.run.save(w.dir)
	w.unsaved = err != nil
	return err
}
