package dataset

import (
	"fmt"
	"slices"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/internal/base/records"
)

// splitOrder ranks the splits: an image that two of them claim goes to the later.
var splitOrder = []string{Train, Val, Test}

// A splitList is a file that names the images of one split.
type splitList struct {
	split, path string
	named       bool // by the settings, in place of the data's own
	names       []imagename.Name
	stems       map[string]bool
}

// splitLists has at most one list for each split, in splitOrder.
type splitLists []splitList

func (lists splitLists) has(name imagename.Name) bool {
	return slices.ContainsFunc(lists, func(list splitList) bool { return list.stems[name.Stem] })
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
			if files := first(pattern)(root); len(files) > 0 {
				paths[i] = root.path(files[0])
			}
		}
	}
	// Plain names count only at the top, and not as the caption of an image called train.jpg.
	for i, split := range splitOrder {
		isCaption := slices.ContainsFunc(root.files, func(file string) bool { return imagefile.Named(file) && imagename.WithoutExtension(file) == split })
		if paths[i] == "" && slices.Contains(root.files, split+".txt") && !isCaption {
			paths[i] = root.path(split + ".txt")
		}
	}
	return paths
}

// readLists reads, for each split, the list that the settings name or else the data's own.
func (l *loader) readLists() (lists splitLists, err error) {
	own, settings := ownLists(l.root), l.settings
	for i, path := range []string{settings.TrainList, settings.ValList, settings.TestList} {
		list := splitList{split: splitOrder[i], path: path, named: path != "", stems: map[string]bool{}}
		if !list.named {
			list.path = own[i]
		} else if own[i] != "" {
			l.setAside(own[i], "data."+list.split+"_list takes its place", false)
		}
		if list.path == "" {
			continue
		} else if !list.named && !isRegular(list.path) {
			l.setAside(list.path, "not a regular file", true)
			continue
		}
		names, err := records.ReadNames(list.path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			parsed := imagename.Parse(name)
			list.names, list.stems[parsed.Stem] = append(list.names, parsed), true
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
	members, lacking := d.members(lists)
	for i, image := range d.Images {
		if slices.ContainsFunc(lists, func(list splitList) bool { return list.split == image.Split }) {
			d.Images[i].Split = ""
		}
	}
	listed := make([]bool, len(d.Images))
	for l, list := range slices.Backward(lists) {
		taken := 0
		var contested []Image
		for _, i := range members[l] {
			image := d.Images[i]
			if listed[i] || list.named && divided && slices.Index(splitOrder, image.Split) > slices.Index(splitOrder, list.split) {
				contested = append(contested, image)
			} else {
				d.Images[i].Split, listed[i] = list.split, true
				taken++
			}
		}
		switch {
		case list.named && len(members[l]) == 0:
			return fmt.Errorf("none of the %d images in %s is in the data", len(list.names), list.path)
		case list.named && taken == 0:
			return fmt.Errorf("the %s list %s has only images that are held out in another split, such as %s (%s)", list.split, list.path, contested[0].ID, contested[0].Split)
		case len(contested) > 0:
			d.Warnings = append(d.Warnings, fmt.Sprintf("%d of the images in %s are in another split too, and are kept out of %s, such as %s (%s)",
				len(contested), list.path, list.split, contested[0].ID, contested[0].Split))
		}
		if lacking[l] > 0 {
			d.Warnings = append(d.Warnings, fmt.Sprintf("%d of the %d images in %s are not in the data", lacking[l], len(list.names), list.path))
		}
	}
	return nil
}

// members returns the positions of each list's images, and how many of its names are not in the data.
func (d *Dataset) members(lists splitLists) (members [][]int, lacking []int) {
	if len(lists) == 0 {
		return nil, nil
	}
	names := make([]imagename.Name, len(d.Images))
	for i, image := range d.Images {
		names[i] = imagename.Parse(d.origins[image.ID].Path)
	}
	index, folders := imagename.NewIndex(names), imagename.Folders{}
	index.Partial = true
	for _, list := range lists {
		for _, name := range list.names {
			folders.Add(name)
		}
	}
	members, lacking = make([][]int, len(lists)), make([]int, len(lists))
	for l, list := range lists {
		var shared []string
		for _, name := range list.names {
			found := imagename.Prefer(index.Find(name, folders), func(i int) bool { return d.Images[i].Split == list.split })
			if members[l] = append(members[l], found...); len(found) == 0 {
				lacking[l]++
			} else if len(found) > 1 {
				shared = append(shared, d.Images[found[0]].ID+" and "+d.Images[found[1]].ID)
			}
		}
		slices.Sort(members[l])
		if members[l] = slices.Compact(members[l]); shared != nil {
			d.Warnings = append(d.Warnings, fmt.Sprintf("%d of the names in %s fit several images and put them all in %s, such as %s; give their folders too",
				len(shared), list.path, list.split, shared[0]))
		}
	}
	return members, lacking
}
