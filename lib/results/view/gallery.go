package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/internal/view/web"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

// An Order is which images a gallery shows first. The empty Order means [Worst].
type Order string

// The orders. Worst and Best go by an image's mean score over the runs, and
// Disagreement by the gap between its highest and its lowest.
const (
	Worst        Order = "worst"
	Best         Order = "best"
	Disagreement Order = "disagreement"
)

const maxImages = 100

// A Gallery is images with their references, and each run's caption and score.
// The reader can change the order, and click an image for its [Epochs] and [Attention].
type Gallery struct {
	Runs []*track.Run
	// Split defaults to val, which is the one to study mistakes on.
	Split string
	Order Order
	// Images is how many are shown: 8 by default, and at most 100.
	Images int
}

// HTML implements [chart.View].
func (g Gallery) HTML() (string, error) {
	runs, err := runview.Distinct(g.Runs)
	switch {
	case err != nil:
		return "", err
	case !slices.Contains([]Order{"", Worst, Best, Disagreement}, g.Order):
		return "", fmt.Errorf("the order %q should be worst, best or disagreement", g.Order)
	case g.Images < 0 || g.Images > maxImages:
		return "", fmt.Errorf("a gallery shows from 1 to %d images, not %d; caplab serve shows them all", maxImages, g.Images)
	}
	sets, err := captionview.ReadSets(runs, cmp.Or(g.Split, results.SharedSplit(runs, dataset.Val, dataset.Test)))
	if err != nil {
		return "", err
	}
	widget := web.Widget[captionview.Sets[captionview.Gallery]]{Kind: web.Gallery, Options: web.Options{Order: string(g.Order)}, Runs: runview.DescribeAll(runs)}
	var index captionview.ImageIndex
	for _, set := range sets {
		gallery, err := set.Embedded(cmp.Or(g.Images, 8), &index)
		if err != nil {
			return "", err
		}
		widget.Data.Sets = append(widget.Data.Sets, gallery)
	}
	return widget.HTML()
}
