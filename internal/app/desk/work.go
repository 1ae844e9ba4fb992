package desk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/caplab/caplab/lib/review"
)

// work is what goes on behind the page: scanning, drafting, and a round's training or comparison.
type work struct {
	ctx        context.Context
	review     *review.Review
	activity   *activity
	running    sync.WaitGroup
	comparison atomic.Pointer[review.Comparison]

	mu      sync.Mutex
	now     status
	cancel  context.CancelFunc // of the training or the comparison
	stopped bool
}

// A status says what is going on, and what went wrong last.
type status struct {
	Scanning  bool   `json:"scanning"`
	Training  bool   `json:"training"`
	Comparing bool   `json:"comparing"`
	Activity  string `json:"activity"`
	// DraftFault stops the drafting until the page is loaded again.
	DraftFault string `json:"draftFault"`
	RoundFault string `json:"roundFault"`
}

func (w *work) status() status {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := w.now
	now.Activity = w.activity.latest()
	return now
}

func (w *work) update(change func(*status)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.now)
}

// message words an error for the page. One that comes of stopping is none.
func message(err error) string {
	if err == nil || errors.Is(err, context.Canceled) {
		return ""
	}
	return err.Error()
}

func (w *work) start() {
	w.scan()
	w.running.Go(w.draft)
}

// wait stops all work, and returns once it has been saved.
func (w *work) wait(stop context.CancelFunc) {
	w.update(func(*status) { w.stopped = true })
	stop()
	w.running.Wait()
}

func (w *work) scan() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.now.Scanning || w.stopped {
		return
	}
	w.now.Scanning, w.now.DraftFault = true, ""
	w.running.Go(func() {
		err := w.review.Scan(w.ctx)
		w.update(func(s *status) { s.Scanning, s.DraftFault = false, cmp.Or(s.DraftFault, message(err)) })
	})
}

// A person who has few drafts left gets a small batch soon. A large one is quicker for each photo.
const few, smallBatch, largeBatch = 8, 4, 20

// draft goes through the whole folder. While a round needs the device, it only keeps ahead of the person.
func (w *work) draft() {
	for w.ctx.Err() == nil {
		counts, now, size := w.review.Counts(), w.status(), largeBatch
		if counts.Drafts-counts.Outdated < few {
			size = smallBatch
		}
		more := false
		if now.DraftFault == "" && (size == smallBatch || !now.Training && !now.Comparing) {
			var err error
			if more, err = w.review.DraftSome(w.ctx, size); err != nil {
				w.update(func(s *status) { s.DraftFault = message(err) })
				w.activity.report(err)
			}
		}
		if !more {
			select {
			case <-w.ctx.Done():
			case <-time.After(250 * time.Millisecond):
			}
		}
	}
}

func (w *work) train()   { w.round(true) }
func (w *work) compare() { w.round(false) }

// round compares the rounds, after training one if it is asked to. It does nothing while either is going on.
func (w *work) round(train bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.now.Training || w.now.Comparing || w.stopped {
		return
	}
	ctx, cancel := context.WithCancel(w.ctx)
	w.cancel, w.now.Training, w.now.Comparing, w.now.RoundFault = cancel, train, !train, ""
	w.running.Go(func() {
		defer cancel()
		var err error
		if train {
			_, err = w.review.Train(ctx)
		}
		if err == nil {
			w.comparison.Store(nil)
			w.update(func(s *status) { s.Training, s.Comparing = false, true })
			var c review.Comparison
			if c, err = w.review.Compare(ctx); err == nil {
				w.comparison.Store(&c)
			}
		}
		w.update(func(s *status) { s.Training, s.Comparing, s.RoundFault = false, false, message(err) })
		w.activity.report(err)
	})
}

func (w *work) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cancel != nil {
		w.cancel()
	}
}

// An activity is the lab's status. It passes lines on to the terminal, and keeps the latest progress bar for the page.
type activity struct {
	out io.Writer
	mu  sync.Mutex
	bar string
}

func (a *activity) Write(text []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.out.Write(text)
}

var drawnBar = regexp.MustCompile(`\s*\|.*\|| *\[.*\]$`)

// Flash takes a progress bar's line, less its drawing.
func (a *activity) Flash(line string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.bar = drawnBar.ReplaceAllString(line, "")
}

func (a *activity) latest() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.bar
}

func (a *activity) report(err error) {
	if message(err) != "" {
		fmt.Fprintln(a, "caplab:", err)
	}
}
