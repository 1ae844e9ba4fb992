// Package corpus is a data set as a run sees it: each image known by its content, and
// remembered in a [Manifest], so that none that a model has learned from is ever scored.
package corpus

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
)

// A Corpus is a data set whose images are all readable, or all have precomputed features.
type Corpus struct {
	*dataset.Dataset
	// Features is nil unless they are precomputed.
	Features *vision.Precomputed
	// TrainedOn counts, by split, the images that were left out since the model has learned from them.
	TrainedOn map[string]int
}

// Read loads a data set and hashes its images. status may be nil.
func Read(ctx context.Context, settings experiment.Data, status io.Writer) (c Corpus, err error) {
	c.TrainedOn = map[string]int{}
	if c.Dataset, err = dataset.LoadContext(ctx, settings); err != nil {
		return c, err
	}
	if err := c.CheckLost(settings.MaxLost); err != nil {
		return c, err
	}
	switch {
	case settings.Features != "":
		err = c.hashFeatures(ctx, settings.Features)
	case c.Images[0].Path == "":
		err = fmt.Errorf("found none of the images, such as %s; name their folder with data.images", c.Images[0].ID)
	default:
		err = c.Verify(ctx, status)
	}
	if err != nil {
		return c, err
	}
	return c, c.CheckLost(settings.MaxLost)
}

// hashFeatures drops the images that have none.
func (c *Corpus) hashFeatures(ctx context.Context, path string) (err error) {
	if c.Features, err = vision.OpenPrecomputed(ctx, path); err != nil {
		return err
	}
	if _, err := c.Inspect(ctx, nil); err != nil { // the images are not needed, but any that are there show the twins
		return err
	}
	faults := map[string]string{}
	for i, image := range c.Images {
		if c.Images[i].Hash, err = c.Features.Hash(image.ID); err != nil {
			faults[image.ID] = err.Error()
		}
	}
	c.Drop(func(image dataset.Image) string { return faults[image.ID] })
	c.DropLeaks()
	return nil
}

// skipsShown bounds the skips printed; a run's log has them all.
const skipsShown = 5

// Report says what was read, and what was not.
func (c Corpus) Report(log *slog.Logger) {
	log.Info(fmt.Sprintf("data: %s, with %d train, %d val and %d test images; %d skipped", c.Format,
		len(c.Split(dataset.Train)), len(c.Split(dataset.Val)), len(c.Split(dataset.Test)), len(c.Skipped)))
	for _, line := range c.Summary() {
		log.Info(line)
	}
	for i, skip := range c.Skipped {
		say := log.Info
		if i >= skipsShown {
			say = log.Debug
		}
		say(fmt.Sprintf("skipped %s: %s", skip.Where, skip.Why))
	}
	if more := len(c.Skipped) - skipsShown; more > 0 {
		log.Info(fmt.Sprintf("and %d more, which %s and the run's log list", more, advice.For("caplab data", "Dataset.Skipped")))
	}
	for _, warning := range c.Warnings {
		log.Warn(warning)
	}
}

// Choose returns split if it has images. An empty one means test, or else val.
func (c Corpus) Choose(split string) (string, error) {
	if split == "" {
		if split = dataset.Test; len(c.Split(split))+c.TrainedOn[split] == 0 {
			split = dataset.Val
		}
	}
	if len(c.Split(split)) == 0 {
		return "", cmp.Or(c.CheckLeft(split), fmt.Errorf("the data has no %s images", split))
	}
	return split, nil
}

// CheckLeft refuses a split that had images, all of which the model was trained on.
func (c Corpus) CheckLeft(splits ...string) error {
	for _, split := range splits {
		if left := c.TrainedOn[split]; left > 0 && len(c.Split(split)) == 0 {
			return fmt.Errorf("the model was trained on all %d %s images, so none can be scored; give it a %[2]s split of other images", left, split)
		}
	}
	return nil
}

// Digest identifies the content of the splits, wherever the files are.
func (c Corpus) Digest() (string, error) {
	type content struct {
		Split, Hash string
		Captions    []string
		Prompt      string `json:",omitempty"`
	}
	var all []content
	for _, image := range c.Split(dataset.Train, dataset.Val, dataset.Test) {
		all = append(all, content{image.Split, image.Hash, image.Captions, image.Prompt})
	}
	return cache.Key(all)
}

// LeaveOutTrained takes out of val and test the images that the weights have learned from.
func (c Corpus) LeaveOutTrained(seen Manifest, log *slog.Logger) {
	if len(seen) == 0 {
		return
	}
	trainedOn := seen.TrainedOn()
	for _, split := range []string{dataset.Val, dataset.Test} {
		before := len(c.Split(split))
		var left []string
		for i, image := range c.Images {
			if image.Split == split && trainedOn(c.row(image)) {
				c.Images[i].Split, left = "", append(left, image.ID)
			}
		}
		if c.TrainedOn[split] = len(left); len(left) > 0 {
			log.Warn(fmt.Sprintf("%d of the %d %s images are left out, since the model was trained on them; one is %s", len(left), before, split, left[0]))
			log.Debug(fmt.Sprintf("left out of %s: %q", split, left))
		}
	}
}

// Contents lists each image's id, and its hash with any prompt of its own.
func Contents(images []dataset.Image) [][2]string {
	contents := make([][2]string, len(images))
	for i, image := range images {
		contents[i] = [2]string{image.ID, image.Hash + image.Prompt}
	}
	return contents
}
