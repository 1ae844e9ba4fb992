package view

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/view/plain"
	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/dataset"
)

// stack draws views one below another.
func stack(views ...chart.View) (string, error) {
	var all strings.Builder
	for _, view := range views {
		fragment, err := view.HTML()
		if err != nil {
			return "", err
		}
		all.WriteString(fragment)
	}
	return all.String(), nil
}

// spread returns the indices of at most count items, evenly apart.
func spread(items, count int) []int {
	indices := make([]int, min(items, count))
	for i := range indices {
		indices[i] = i * items / len(indices)
	}
	return indices
}

var errNoData = errors.New("there is no data set to show")

// Data is a data set's sizes, what was skipped, and a few of its training images.
type Data struct{ Dataset *dataset.Dataset }

// HTML implements [chart.View].
func (d Data) HTML() (string, error) {
	if d.Dataset == nil {
		return "", errNoData
	}
	sizes := chart.Table{{d.Dataset.Format, "images", "captions"}}
	for _, split := range []string{dataset.Train, dataset.Val, dataset.Test} {
		images := d.Dataset.Split(split)
		sizes = append(sizes, []string{split, strconv.Itoa(len(images)), strconv.Itoa(len(dataset.Captions(images)))})
	}
	views := []chart.View{sizes}
	if faults := d.faults(); len(faults) > 1 {
		views = append(views, faults)
	}
	images := slices.DeleteFunc(d.Dataset.Split(dataset.Train), func(image dataset.Image) bool { return image.Path == "" })
	var pictures plain.Images
	for _, i := range spread(len(images), 8) {
		pictures = append(pictures, plain.Picture{Path: images[i].Path, Text: strings.Join(images[i].Captions[:min(3, len(images[i].Captions))], "\n")})
	}
	return stack(append(views, pictures)...)
}

func (d Data) faults() chart.Table {
	const most = 5
	table := chart.Table{{"", ""}}
	for _, skip := range d.Dataset.Skipped[:min(most, len(d.Dataset.Skipped))] {
		table = append(table, []string{"skipped " + skip.Where, skip.Why})
	}
	if more := len(d.Dataset.Skipped) - most; more > 0 {
		table = append(table, []string{fmt.Sprintf("skipped %d more", more), "Dataset.Skipped lists them"})
	}
	for _, warning := range d.Dataset.Warnings {
		table = append(table, []string{"warning", warning})
	}
	if n := len(d.Dataset.UnusedImages); n > 0 {
		table = append(table, []string{"images that no annotation names", fmt.Sprintf("%d, such as %s", n, d.Dataset.UnusedImages[0])})
	}
	return table
}

// Classes is how many objects a data set has of each of its 40 commonest classes.
type Classes struct{ Dataset *dataset.Dataset }

// HTML implements [chart.View].
func (c Classes) HTML() (string, error) {
	if c.Dataset == nil {
		return "", errNoData
	}
	counts := map[string]int{}
	for _, image := range c.Dataset.Images {
		for _, object := range image.Objects {
			counts[object.Class]++
		}
	}
	if len(counts) == 0 {
		return "", errors.New("the data set has no object labels")
	}
	return plain.Counts("objects of each class", counts, 40).HTML()
}

// Words is the lengths of captions, their commonest words, and what each
// threshold for rare words would keep.
type Words struct{ Captions []string }

// HTML implements [chart.View].
func (w Words) HTML() (string, error) {
	counts, lengths, total := map[string]int{}, make([]int, len(w.Captions)), 0
	for i, caption := range w.Captions {
		for _, word := range tokenizer.Tokenize(caption) {
			counts[word]++
			lengths[i]++
			total++
		}
	}
	if total == 0 {
		return "", errors.New("the captions have no words")
	}
	thresholds := chart.Table{{"data.min_count", "words kept", "share of the text"}}
	for _, least := range []int{1, 2, 3, 5, 10} {
		var kept, uses int
		for _, count := range counts {
			if count >= least {
				kept, uses = kept+1, uses+count
			}
		}
		thresholds = append(thresholds, []string{strconv.Itoa(least), strconv.Itoa(kept), fmt.Sprintf("%.1f%%", 100*float64(uses)/float64(total))})
	}
	return stack(thresholds, plain.Histogram[int]{Title: "words in a caption", Values: lengths}, plain.Counts("the commonest words", counts, 15))
}
