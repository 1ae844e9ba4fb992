package view

import (
	"cmp"
	"fmt"
	"image"
	"maps"
	"math"
	"slices"

	"github.com/caplab/caplab/internal/base/suggest"
	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/internal/view/web"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

// Epochs is how a run captioned one validation image after each epoch. The run
// need not have finished.
type Epochs struct {
	Run *track.Run
	// Image is an id. It defaults to the image that got the most different captions.
	Image string
}

// HTML implements [chart.View].
func (e Epochs) HTML() (string, error) {
	record, err := recordOf(e.Run, dataset.Val)
	if err != nil {
		return "", err
	}
	epochs, err := record.Epochs()
	if err != nil {
		return "", err
	}
	images := slices.Sorted(maps.Keys(epochs))
	if len(images) == 0 {
		return "", fmt.Errorf("run %s (%s) has no captions by epoch", e.Run.ID, e.Run.Name)
	}
	id := cmp.Or(e.Image, slices.MaxFunc(images, func(a, b string) int { return variety(epochs[a]) - variety(epochs[b]) }))
	if epochs[id] == nil {
		return "", fmt.Errorf("run %s (%s) has no validation image %q; did you mean %s?", e.Run.ID, e.Run.Name, id, suggest.Nearest(id, images))
	}
	return closeups(e.Run, record, []string{id}, func(detail *captionview.ImageDetail) { detail.Attention = nil })
}

func variety(epochs []results.EpochCaption) int {
	captions := map[string]bool{}
	for _, epoch := range epochs {
		captions[epoch.Caption] = true
	}
	return len(captions)
}

// Attention is a run's attention weights for each word, over the images that
// its evaluation sampled. For any other image, see [Gaze].
type Attention struct {
	Run *track.Run
	// Split defaults to val.
	Split string
	// Images are ids. They default to the first three that were sampled.
	Images []string
}

// HTML implements [chart.View].
func (a Attention) HTML() (string, error) {
	record, err := recordOf(a.Run, cmp.Or(a.Split, dataset.Val))
	if err != nil {
		return "", err
	}
	attended := record.ImagesWithAttention()
	if len(attended) == 0 {
		return "", fmt.Errorf("run %s (%s) has stored no attention: that takes a finished run with encoder.grid above 0, and a decoder that attends", a.Run.ID, a.Run.Name)
	}
	if len(a.Images) == 0 {
		a.Images = attended[:min(3, len(attended))]
	}
	for _, id := range a.Images {
		if !slices.Contains(attended, id) {
			return "", fmt.Errorf("run %s (%s) stored attention for %d images, such as %s, but not for %q", a.Run.ID, a.Run.Name, len(attended), suggest.Nearest(id, attended), id)
		}
	}
	return closeups(a.Run, record, a.Images, func(detail *captionview.ImageDetail) { detail.Epochs = nil })
}

func recordOf(run *track.Run, split string) (*captionview.Record, error) {
	if _, err := runview.Distinct([]*track.Run{run}); err != nil {
		return nil, err
	}
	return captionview.ReadRecord(run, split)
}

// closeups draws images with what trim leaves of the run's detail of each.
func closeups(run *track.Run, record *captionview.Record, images []string, trim func(*captionview.ImageDetail)) (string, error) {
	widget := web.Widget[[]captionview.Photo]{Kind: web.Closeups, Runs: runview.DescribeAll([]*track.Run{run})}
	var index captionview.ImageIndex
	for _, id := range images {
		detail, err := record.ImageDetail(id)
		if err != nil {
			return "", err
		}
		trim(&detail)
		widget.Data = append(widget.Data, record.Photo(id, detail, &index))
	}
	return widget.HTML()
}

// A Gaze is attention over an Image, or else over the file at Path, from
// weights of your own.
type Gaze struct {
	Image image.Image
	Path  string
	Words []string
	// Weights has a square grid for each word, row by row from the top.
	Weights [][]float32
	// Width and Height are the shares of the image that the grid covers, about
	// its centre. They default to all of it.
	Width, Height float32
}

// HTML implements [chart.View].
func (g Gaze) HTML() (string, error) {
	if len(g.Words) != len(g.Weights) {
		return "", fmt.Errorf("attention needs a grid for each word, and this has %d words and %d grids", len(g.Words), len(g.Weights))
	}
	for i, grid := range g.Weights {
		if side := int(math.Sqrt(float64(len(grid)))); side == 0 || side*side != len(grid) {
			return "", fmt.Errorf("the %d weights of %q are not a square grid", len(grid), g.Words[i])
		} else if slices.ContainsFunc(grid, func(weight float32) bool { return !runview.Finite(float64(weight)) }) {
			return "", fmt.Errorf("the weights of %q are not all finite", g.Words[i])
		}
	}
	source, err := web.Thumbnail(g.Image, g.Path)
	if err != nil {
		return "", err
	}
	gaze := &captionview.AttentionWeights{Words: append([]string{}, g.Words...), Weights: g.Weights, Width: cmp.Or(g.Width, 1), Height: cmp.Or(g.Height, 1)}
	photo := captionview.Photo{Source: source, Details: map[string]captionview.ImageDetail{"": {Attention: gaze}}} // of no run
	return web.Widget[[]captionview.Photo]{Kind: web.Closeups, Data: []captionview.Photo{photo}}.HTML()
}
