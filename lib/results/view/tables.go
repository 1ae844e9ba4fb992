package view

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

// Run is a run's scores on each split, with their 95% intervals.
type Run struct{ Run *track.Run }

// HTML implements [chart.View].
func (r Run) HTML() (string, error) {
	if _, err := runview.Distinct([]*track.Run{r.Run}); err != nil {
		return "", err
	}
	var columns []results.Row
	for _, split := range []string{dataset.Train, dataset.Val, dataset.Test} {
		if r.Run.Scores[split] == nil {
			continue
		}
		evaluation, err := results.Of(r.Run, split)
		if err != nil {
			return "", err
		}
		columns = append(columns, results.Entry{Name: split, Evaluation: evaluation}.Row())
	}
	header := captionview.HeaderRow(columns)
	header[0] = fmt.Sprintf("%s (%s), %s after %s", r.Run.Name, r.Run.ID, r.Run.Status, time.Duration(r.Run.Elapsed+0.5)*time.Second)
	return append(chart.Table{header}, captionview.ScoreRows(columns, false)...).HTML()
}

// Scores sets evaluations side by side, with their captions' health, and tests
// each against the first. One from [results.Evaluation.Human] is shown last and
// not tested, as people are judged on one reference fewer.
type Scores []results.Entry

// HTML implements [chart.View].
func (s Scores) HTML() (string, error) {
	if len(s) == 0 || slices.ContainsFunc(s, func(e results.Entry) bool { return e.Evaluation == nil }) {
		return "", errors.New("scores need one entry or more, each with an evaluation")
	}
	isHuman := func(e results.Entry) bool { return e.Evaluation.Items == nil }
	c := results.Compare(slices.DeleteFunc(slices.Clone(s), isHuman))
	for _, entry := range s {
		if isHuman(entry) {
			c.Rows = append(c.Rows, entry.Row())
		}
	}
	views := []chart.View{chart.Table(captionview.ScoreTable(c.Rows))}
	for _, warning := range c.Warnings {
		views = append(views, chart.Table{{"", ""}, {"warning", warning}})
	}
	return stack(views...)
}
