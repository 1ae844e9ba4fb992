package track

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// flushEvery leaves room for the write itself within the second that a crash may lose.
const flushEvery = 400 * time.Millisecond

// Log records a value, which may be NaN or infinite. It waits for the disk only
// if points come faster than they can be written. If they cannot be written at
// all, [Writer.Err] says so. After [Writer.Close] it does nothing.
func (w *Writer) Log(name string, step int64, epoch, value float64) {
	now := time.Now()
	// The name is mended here so that the summaries and the files agree on it.
	point := Point{strings.ToValidUTF8(name, "\uFFFD"), step, epoch, now, now.Sub(w.origin).Seconds(), value}
	for !w.queue.push(point) {
		w.tryFlush()
	}
}

// Err says why points cannot be written, such as a full disk, within a second
// of their being logged. It is cheap enough to ask at every step. The points
// wait in memory, and the error clears if they can be written before 65,536 do.
func (w *Writer) Err() error { return w.queue.err() }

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
		if !isSystem(name) {
			mark[name] = summary.Count
		}
	}
	return mark, err
}

// Rewind drops the points that were logged after a mark, so that work done
// again is logged once. The empty mark drops them all. Those under "system/"
// stay, since the machine did that work.
func (w *Writer) Rewind(mark Mark) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return fmt.Errorf("run %s is already closed", w.id)
	}
	w.earlier = nil
	if err := w.flush(); err != nil {
		return err
	}
	return w.compact(func(p Point, index int) bool { return isSystem(p.Name) || index < mark[p.Name] })
}

func (w *Writer) flushUntil(stopped context.Context) {
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	for {
		select {
		case <-stopped.Done():
			return
		case <-ticker.C:
			w.tryFlush()
		}
	}
}

func (w *Writer) tryFlush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = w.flush() // the queue keeps the error, for Err
}

func (w *Writer) flush() error {
	if !w.closed {
		w.queue.flushed(w.write(w.queue.waiting()))
	}
	return w.queue.err()
}

func (w *Writer) write(points []Point) (written int, err error) {
	if err := w.checkLock(); err != nil {
		return 0, err
	}
	if len(points) > 0 {
		if err := w.supersede(points); err != nil {
			return 0, err
		}
		if err := w.segments.add(points); err != nil {
			return 0, err
		}
		summarize(w.run.Metrics, w.run.Minimize, points)
		w.unsaved = true
	}
	if w.unsaved {
		err = w.save()
	}
	return len(points), err
}
