package lab

import (
	"cmp"
	"context"
	"fmt"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/score"
)

// A corpus is a data set whose images all have features.
type corpus struct {
	*dataset.Dataset
	features featureSource
	// trainedOn counts, by split, the images that were left out since the model has learned from them.
	trainedOn map[string]int
}

// openCorpus reads the data before it opens the device and the encoders, so that
// a wrong path is reported before any download.
func (l Lab) openCorpus(ctx context.Context, settings experiment.Data, networks []member, log *logger) (corpus, error) {
	data, err := readCorpus(ctx, settings, func() (featureSource, error) {
		device, err := l.OpenDevice(ctx)
		if err != nil {
			return nil, err
		} else if settings.Features != "" {
			return openPrecomputed(ctx, settings.Features, networks)
		}
		return openEncoders(ctx, device, networks, log.status)
	})
	if err == nil {
		data.report(log)
	}
	return data, err
}

func readCorpus(ctx context.Context, settings experiment.Data, open func() (featureSource, error)) (c corpus, err error) {
	c.trainedOn = map[string]int{}
	if c.Dataset, err = dataset.LoadContext(ctx, settings); err != nil {
		return c, err
	}
	if err := c.CheckLost(settings.MaxLost); err != nil {
		return c, err
	}
	if c.features, err = open(); err != nil {
		return c, err
	}
	if err := c.features.hash(ctx, c.Dataset); err != nil {
		return c, err
	}
	return c, c.CheckLost(settings.MaxLost)
}

// skipsShown bounds the skips printed; the run's log has them all.
const skipsShown = 5

func (c corpus) report(log *logger) {
	log.say("data: %s, with %d train, %d val and %d test images; %d skipped", c.Format,
		len(c.Split(dataset.Train)), len(c.Split(dataset.Val)), len(c.Split(dataset.Test)), len(c.Skipped))
	for _, line := range c.Summary() {
		log.say("%s", line)
	}
	for i, skip := range c.Skipped {
		if i < skipsShown {
			log.say("skipped %s: %s", skip.Where, skip.Why)
		} else {
			log.note("skipped %s: %s", skip.Where, skip.Why)
		}
	}
	if more := len(c.Skipped) - skipsShown; more > 0 {
		fmt.Fprintf(log.status, "and %d more, which %s and the run's log list\n", more, advice.For("caplab data", "Dataset.Skipped"))
	}
	for _, warning := range c.Warnings {
		log.say("warning: %s", warning)
	}
}

// choose returns split if it has images. An empty one means test, or else val.
func (c corpus) choose(split string) (string, error) {
	if split == "" {
		if split = dataset.Test; len(c.Split(split))+c.trainedOn[split] == 0 {
			split = dataset.Val
		}
	}
	if len(c.Split(split)) == 0 {
		return "", cmp.Or(c.checkLeft(split), fmt.Errorf("the data has no %s images", split))
	}
	return split, nil
}

// checkLeft refuses a split that had images, all of which the model was trained on.
func (c corpus) checkLeft(splits ...string) error {
	for _, split := range splits {
		if left := c.trainedOn[split]; left > 0 && len(c.Split(split)) == 0 {
			return fmt.Errorf("the model was trained on all %d %s images, so none can be scored; give it a %[2]s split of other images", left, split)
		}
	}
	return nil
}

// digest identifies the content of the splits, wherever the files are.
func (c corpus) digest() (string, error) {
	type content struct {
		Split, Hash string
		Captions    []string
	}
	var all []content
	for _, image := range c.Split(dataset.Train, dataset.Val, dataset.Test) {
		all = append(all, content{image.Split, image.Hash, image.Captions})
	}
	return cache.Key(all)
}

// encodeCaptions returns each image's captions as tokens, and how many had to be cut.
func encodeCaptions(images []dataset.Image, t tokenizer.Tokenizer, maxWords int) (ids [][][]int32, cut int) {
	ids = make([][][]int32, len(images))
	for i, image := range images {
		for _, caption := range image.Captions {
			words := t.Encode(caption)
			if len(words) > maxWords {
				words, cut = t.Trim(words[:maxWords]), cut+1
				words = words[:min(len(words), maxWords)]
			}
			ids[i] = append(ids[i], words)
		}
	}
	return ids, cut
}

// countFrequencies counts the n-grams of words in each image's captions.
func countFrequencies(captions [][][]int32, t tokenizer.Tokenizer) *score.Frequencies {
	words := make([][][]int32, len(captions))
	for i := range captions {
		for _, tokens := range captions[i] {
			words[i] = append(words[i], t.Words(tokens))
		}
	}
	return score.CountFrequencies(words)
}
