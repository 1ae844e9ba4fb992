package view

import (
	"cmp"
	"slices"

	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/internal/view/web"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

// Mistakes is what a run's captions invent and miss, what they say in its place,
// and the slices of the data where they do worst. A click opens the first images
// behind a number. Data with no object labels is judged by the words on which its references agree.
type Mistakes struct {
	Run *track.Run
	// Beside is another run to set beside it, and may be nil.
	Beside *track.Run
	// Split defaults to val, or to test if a run has no val scores.
	Split string
}

// mistakeImages is how many the view holds for each number.
const mistakeImages = 3

// HTML implements [chart.View].
func (m Mistakes) HTML() (string, error) {
	runs, err := runview.Distinct(slices.Compact([]*track.Run{m.Run, cmp.Or(m.Beside, m.Run)}))
	if err != nil {
		return "", err
	}
	set, err := captionview.ReadSet(runs, cmp.Or(m.Split, results.SharedSplit(runs, dataset.Val, dataset.Test)))
	if err != nil {
		return "", err
	}
	found, err := set.EmbeddedMistakes(mistakeImages, new(captionview.ImageIndex))
	if err != nil {
		return "", err
	}
	type sets = captionview.Sets[captionview.Mistakes]
	return web.Widget[sets]{Kind: web.Mistakes, Runs: runview.DescribeAll(runs), Data: sets{Sets: []captionview.Mistakes{found}}}.HTML()
}
