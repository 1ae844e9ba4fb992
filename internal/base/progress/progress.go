// Package progress shows how far long work has come: a live bar on a terminal,
// and an occasional line where the output goes to a file or a pipe.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/caplab/caplab/internal/base/texttable"
)

// A Bar counts work toward a total, and estimates the time left. It is safe
// for concurrent use. Bytes written to it count as work.
type Bar struct {
	bar   *progressbar.ProgressBar
	label string
	flash func(line string)
	part  *Part // that it also counts toward
}

// A flasher can show a line that the next one replaces, as a notebook can.
type flasher interface{ Flash(line string) }

// Count starts a bar over total items. A nil writer shows nothing.
func Count(w io.Writer, label string, total int) *Bar {
	return start(w, label, int64(total))
}

// Bytes starts a bar over a transfer; a total of -1 means unknown.
func Bytes(w io.Writer, label string, total int64) *Bar {
	return start(w, label, total, progressbar.OptionShowBytes(true), progressbar.OptionShowTotalBytes(true))
}

func start(w io.Writer, label string, total int64, extra ...progressbar.Option) *Bar {
	part, _ := w.(*Part)
	if w == nil || part != nil {
		w = io.Discard
	}
	if filtered, ok := w.(plain); ok {
		w = filtered.out // a bar is drawn with control characters
	}
	label = texttable.Plain(label)
	b := &Bar{label: label, flash: func(string) {}, part: part}
	if own, ok := w.(flasher); ok {
		w, b.flash = &lines{show: own.Flash, every: time.Second}, own.Flash
	} else if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		out := w
		w = &lines{show: func(line string) { fmt.Fprintln(out, line) }, every: betweenLines, next: time.Now().Add(firstLine)}
	}
	options := append([]progressbar.Option{
		progressbar.OptionSetWriter(w),
		progressbar.OptionSetDescription(label),
		progressbar.OptionSetWidth(16),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100 * time.Millisecond),
		progressbar.OptionClearOnFinish(),
	}, extra...)
	b.bar = progressbar.NewOptions64(max(total, -1), options...)
	return b
}

// Add counts n more items. A bar that cannot be drawn never stops the work.
func (b *Bar) Add(n int) {
	if _ = b.bar.Add(n); b.part != nil {
		b.part.left.Add(-int64(n))
		b.part.whole.Add(n)
	}
}

// A Part is a status for some of a bar's items. A bar that is started on it moves that bar, and is not drawn.
type Part struct {
	io.Writer
	whole *Bar
	left  atomic.Int64
}

// Part returns one for so many items.
func (b *Bar) Part(items int) *Part {
	part := &Part{Writer: io.Discard, whole: b}
	part.left.Store(int64(items))
	return part
}

// Finish counts the part's items that no bar has counted.
func (p *Part) Finish() { p.whole.Add(int(p.left.Swap(0))) }

// Note sets the text shown after the label, such as the current loss.
func (b *Bar) Note(note string) { b.bar.Describe(b.label + " " + texttable.Plain(note)) }

func (b *Bar) Write(data []byte) (int, error) {
	b.Add(len(data))
	return len(data), nil
}

// Clear wipes the bar until its next change, so that a line can be printed.
func (b *Bar) Clear() { _ = b.bar.Clear() }

// Close removes the bar.
func (b *Bar) Close() {
	_ = b.bar.Finish()
	b.flash("")
}

const (
	firstLine    = 2 * time.Second
	betweenLines = 15 * time.Second
)

// lines turns a bar's redrawings into a line now and then.
type lines struct {
	mu    sync.Mutex
	show  func(line string)
	every time.Duration
	next  time.Time
}

func (l *lines) Write(drawing []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	line := strings.TrimSpace(string(drawing))
	if line == "" || time.Now().Before(l.next) {
		return len(drawing), nil
	}
	l.next = time.Now().Add(l.every)
	l.show(line)
	return len(drawing), nil
}
