package dataset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/textfile"
	"github.com/caplab/caplab/lib/experiment"
)

// splitOrder ranks the splits: an image that two of them claim goes to the later.
var splitOrder = []string{Train, Val, Test}

// A splitList is a file that names the images of one split.
type splitList struct {
	split, path string
	named       bool // by the settings, in place of the data's own
	stems       map[string]bool
}

// splitLists has at most one list for each split, in splitOrder.
type splitLists []splitList

func (lists splitLists) has(name string) bool {
	return slices.ContainsFunc(lists, func(list splitList) bool { return list.stems[stem(name)] })
}

// knownLists are the names of a data set's own lists: train, val and test. VOC
// has a set for each task, and the baselines use the one for segmentation.
var knownLists = [][3]string{
	{`flickr_?8k\.trainimages\.txt`, `flickr_?8k\.devimages\.txt`, `flickr_?8k\.testimages\.txt`},
	{`imagesets/segmentation/train\.txt`, `imagesets/segmentation/val\.txt`, `imagesets/segmentation/test\.txt`},
	{`imagesets/main/train\.txt`, `imagesets/main/val\.txt`, `imagesets/main/test\.txt`},
}

// ownLists returns the lists that came with the data.
func ownLists(root folder) (paths [3]string) {
	for _, patterns := range knownLists {
		if paths != [3]string{} {
			return paths
		}
		for i, pattern := range patterns {
			if files := first(pattern)(root); files != nil {
				paths[i] = root.path(files[0])
			}
		}
	}
	// Plain names count only at the top, and not as the caption of an image called train.jpg.
	for i, split := range splitOrder {
		isCaption := slices.ContainsFunc(root.files, func(file string) bool { return isImage(file) && withoutExtension(file) == split })
		if paths[i] == "" && slices.Contains(root.files, split+".txt") && !isCaption {
			paths[i] = root.path(split + ".txt")
		}
	}
	return paths
}

// readLists reads, for each split, the list that the settings name or else the data's own.
func readLists(root folder, settings experiment.Data) (lists splitLists, err error) {
	own := ownLists(root)
	for i, path := range []string{settings.TrainList, settings.ValList, settings.TestList} {
		list := splitList{split: splitOrder[i], path: path, named: path != "", stems: map[string]bool{}}
		if !list.named {
			list.path = own[i]
		}
		if list.path == "" {
			continue
		}
		content, err := textfile.Read(list.path)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(content) {
			if name := strings.Trim(line, " \t\n\",;"); name != "" {
				list.stems[stem(name)] = true
			}
		}
		if len(list.stems) == 0 {
			return nil, fmt.Errorf("the %s list %s is empty; give it an image's name on each line, or remove it", list.split, list.path)
		}
		lists = append(lists, list)
	}
	return lists, nil
}

// applyLists makes each list the whole of its split. The data's own lists
// overrule its annotations. One from the settings replaces a single split, and
// takes nothing from a later one, so that what the data holds out stays held out.
func (d *Dataset) applyLists(lists splitLists) error {
	// Data that is all in one folder, such as val2017, holds nothing out.
	divided := slices.ContainsFunc(d.Images, func(image Image) bool { return image.Split != d.Images[0].Split })
	for i, image := range d.Images {
		if slices.ContainsFunc(lists, func(list splitList) bool { return list.split == image.Split }) {
			d.Images[i].Split = ""
		}
	}
	listed := make([]bool, len(d.Images))
	for _, list := range slices.Backward(lists) {
		found, taken := map[string]bool{}, 0
		var contested []Image
		for i, image := range d.Images {
			if !list.stems[stem(image.ID)] {
				continue
			}
			found[stem(image.ID)] = true
			if listed[i] || list.named && divided && slices.Index(splitOrder, image.Split) > slices.Index(splitOrder, list.split) {
				contested = append(contested, image)
			} else {
				d.Images[i].Split, listed[i] = list.split, true
				taken++
			}
		}
		switch {
		case list.named && len(found) == 0:
			return fmt.Errorf("none of the %d images in %s is in the data", len(list.stems), list.path)
		case list.named && taken == 0:
			return fmt.Errorf("the %s list %s has only images that are held out in another split, such as %s (%s)", list.split, list.path, contested[0].ID, contested[0].Split)
		case len(contested) > 0:
			d.Warnings = append(d.Warnings, fmt.Sprintf("%d of the images in %s are in another split too, and are kept out of %s, such as %s (%s)",
				len(contested), list.path, list.split, contested[0].ID, contested[0].Split))
		}
		if lacking := len(list.stems) - len(found); lacking > 0 {
			d.Warnings = append(d.Warnings, fmt.Sprintf("%d of the %d images in %s are not in the data", lacking, len(list.stems), list.path))
		}
	}
	return nil
}
