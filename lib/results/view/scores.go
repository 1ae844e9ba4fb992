package view

import (
	"cmp"

	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/internal/view/web"
	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

// A Leaderboard is a [chart.Leaderboard] that also has each score's 95%
// interval, and that ranks by CIDEr unless told otherwise.
type Leaderboard chart.Leaderboard

// HTML implements [chart.View].
func (l Leaderboard) HTML() (string, error) {
	runs, err := runview.Distinct(l.Runs)
	if err != nil {
		return "", err
	}
	if err := runview.CheckScore(runs, l.Data, l.Score); err != nil {
		return "", err
	}
	described := runview.DescribeAll(runs)
	for i, run := range runs {
		if err := captionview.AddIntervals(&described[i], run); err != nil {
			return "", err
		}
	}
	options := web.Options{Data: l.Data, Score: l.Score, Headlines: captionview.Headlines}
	return web.Widget[struct{}]{Kind: web.Leaderboard, Options: options, Runs: described}.HTML()
}

// A Comparison sets runs side by side and tests each against the first, as
// [results.Compare] does. Seeds share a column, as mean ± deviation.
type Comparison struct {
	Runs []*track.Run
	// Split defaults to test, or to val if some run has no test scores.
	Split string
	// Each gives every seed a column of its own.
	Each bool
}

// HTML implements [chart.View].
func (c Comparison) HTML() (string, error) {
	runs, err := runview.Distinct(c.Runs)
	if err != nil {
		return "", err
	}
	sets, err := captionview.ReadSets(runs, cmp.Or(c.Split, results.SharedSplit(runs, dataset.Test, dataset.Val)))
	if err != nil {
		return "", err
	}
	widget := web.Widget[captionview.Sets[captionview.Comparison]]{Kind: web.Comparison, Options: web.Options{Each: c.Each}, Runs: runview.DescribeAll(runs)}
	for _, set := range sets {
		widget.Data.Sets = append(widget.Data.Sets, set.Compare())
	}
	return widget.HTML()
}
