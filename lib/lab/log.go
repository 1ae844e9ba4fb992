package lab

import (
	"fmt"
	"io"

	"github.com/caplab/caplab/lib/track"
)

// A logger writes lines to the status and to a run's log. It holds them until there is a run.
type logger struct {
	status io.Writer
	held   []string
	run    *track.Writer
}

func (l Lab) newLogger() *logger { return &logger{status: l.status()} }

func (l *logger) say(format string, args ...any) {
	fmt.Fprintln(l.status, fmt.Sprintf(format, args...))
	l.note(format, args...)
}

// note writes to the run's log alone.
func (l *logger) note(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); l.run == nil {
		l.held = append(l.held, line)
	} else {
		l.run.Print(line)
	}
}

func (l *logger) attach(run *track.Writer) {
	for _, line := range l.held {
		run.Print(line)
	}
	l.run, l.held = run, nil
}
