package track

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
)

// queueRows bounds the points that wait in memory for the disk.
const queueRows = 1 << 16

// A queue holds points from when they are logged until they are written. Its
// lock is never held during a write, so logging does not wait for the disk.
type queue struct {
	mu      sync.Mutex
	points  []Point
	latest  Point // the last one that is not a system metric's
	closed  bool
	failure error // of the last flush
	loss    error // why a point was dropped, which no later flush mends
}

// push reports false if the queue is full, and must be flushed first.
func (q *queue) push(point Point) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.closed || q.loss != nil:
	case len(q.points) < queueRows:
		if q.points = append(q.points, point); !isSystem(point.Name) {
			q.latest = point
		}
	case q.failure == nil:
		return false
	default:
		q.loss = fmt.Errorf("logging stopped with %d points waiting: %w", queueRows, q.failure)
	}
	return true
}

// waiting returns the points, which stay in the queue until they are dropped.
func (q *queue) waiting() []Point {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clip(q.points)
}

// flushed drops the points that a flush wrote, and keeps its outcome.
func (q *queue) flushed(written int, failure error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.points, q.failure = slices.Delete(q.points, 0, written), failure
}

// position returns the step and the epoch that the program has reached.
func (q *queue) position() (step int64, epoch float64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.latest.Step, q.latest.Epoch
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
}

func (q *queue) err() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return cmp.Or(q.loss, q.failure)
}
