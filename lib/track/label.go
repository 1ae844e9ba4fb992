package track

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	labelFile = "label.json"
	maxNote   = 10_000
)

// A label is what a person has said of a run since it was made. Like its tags, it lies beside run.json.
type label struct {
	// Names are those that it has been given, the latest last.
	Names []string `json:"names,omitempty"`
	Note  string   `json:"note,omitempty"`
}

// Rename gives the run another name. Its settings and its fingerprint stay, so it is still the run of its
// experiment. Any process may do so at any time, also while the run is live.
func (r *Run) Rename(name string) error {
	name = strings.TrimSpace(name)
	if err := checkWord("the name", name); err != nil {
		return err
	}
	return r.changeLabel(func(l *label) { l.Names = slices.Compact(append(l.Names, name)) })
}

// SetNote replaces the run's note, as freely as [Run.Rename] does its name. The empty one takes it away.
func (r *Run) SetNote(note string) error {
	if !utf8.ValidString(note) || utf8.RuneCountInString(note) > maxNote {
		return fmt.Errorf("a note must be text of at most %d characters", maxNote)
	}
	return r.changeLabel(func(l *label) { l.Note = strings.TrimSpace(note) })
}

func (r *Run) changeLabel(change func(*label)) error {
	l, err := changeBeside(r, labelFile, func(l label) (label, error) { change(&l); return l, nil })
	if err == nil {
		r.applyLabel(l)
	}
	return err
}

func readLabel(dir string) (label, error) { return readBeside[label](dir, labelFile) }

// firstName is the one in run.json.
func (r *Run) firstName() string { return cmp.Or(append(slices.Clip(r.Former), r.Name)...) }

func (r *Run) applyLabel(l label) {
	if r.Note = l.Note; len(l.Names) > 0 {
		names := append([]string{r.firstName()}, l.Names...)
		r.Former, r.Name = names[:len(l.Names)], names[len(l.Names)]
	}
}
