// Package journal shows the progress of a notebook's cell.
package journal

import (
	"crypto/rand"
	"fmt"
	"html"
	"io"
	"strings"
	"sync"

	"github.com/janpfeifer/gonb/gonbui"
)

// mostLines bounds what is sent again with each change. A run's log has them all.
const mostLines = 300

// A journal shows a notebook cell's progress as one line that changes in place. The
// lines before it unfold on a click, and warnings stay in view. Any goroutine may write to it.
type journal struct {
	mu              sync.Mutex
	lines, warnings []string
	display         func(html string)
}

// OfCell returns the journal of the cell that this process is.
var OfCell = sync.OnceValue(func() io.Writer {
	id := rand.Text()
	return &journal{display: func(html string) { gonbui.UpdateHTML(id, html) }}
})

func (j *journal) Write(text []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" {
			j.lines = appendBounded(j.lines, line)
		}
	}
	j.show("")
	return len(text), nil
}

// Warn adds a line that stays in view.
func (j *journal) Warn(line string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.warnings = appendBounded(j.warnings, line)
	j.show("")
}

func appendBounded(lines []string, line string) []string {
	return append(lines[max(0, len(lines)-mostLines+1):], line)
}

// Flash shows a line, such as a progress bar, until the next, and does not keep it.
func (j *journal) Flash(line string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.show(line)
}

func (j *journal) show(headline string) {
	if headline == "" && len(j.lines) > 0 {
		headline = j.lines[len(j.lines)-1]
	}
	block := func(lines []string) string { return html.EscapeString(strings.Join(lines, "\n")) }
	j.display(fmt.Sprintf(`<div data-caplab-journal class="tex2jax_ignore mathjax_ignore" style="font: 12px/1.5 monospace; white-space: pre-wrap">`+
		`<details><summary style="cursor: pointer">%s</summary>%s</details><b>%s</b></div>`, html.EscapeString(headline), block(j.lines), block(j.warnings)))
}
