package dataset

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/textfile"
	"github.com/caplab/caplab/lib/experiment"
)

// trainval is VOC's union of train and val. It lasts only until dropCopies.
const trainval = "trainval"

var splitNames = map[string]string{
	"train": Train, "training": Train, "restval": Train, trainval: trainval,
	"val": Val, "valid": Val, "validation": Val, "dev": Val,
	"test": Test, "testing": Test,
}

// splitNamed returns the split that a label such as "val2017" means, if any.
func splitNamed(label string) string {
	return splitNames[strings.TrimRight(strings.ToLower(label), "0123456789_-")]
}

// splitOfPath looks for a split among the folders of a relative path.
func splitOfPath(path string) string {
	if !filepath.IsLocal(path) {
		return ""
	}
	folders := strings.Split(strings.ReplaceAll(path, `\`, "/"), "/")
	for _, folder := range folders[:len(folders)-1] {
		if split := splitNamed(folder); split != "" {
			return split
		}
	}
	return ""
}

// splitLists holds the files that name each split's images.
type splitLists struct {
	splits   map[string]string // by the image's stem
	files    map[string]string // by split
	warnings []string
}

// knownLists are the names of a data set's own lists: train, val and test. VOC
// has a set for each task, and the baselines use the one for segmentation.
var knownLists = [][3]string{
	{`flickr_?8k\.trainimages\.txt`, `flickr_?8k\.devimages\.txt`, `flickr_?8k\.testimages\.txt`},
	{`imagesets/segmentation/train\.txt`, `imagesets/segmentation/val\.txt`, `imagesets/segmentation/test\.txt`},
	{`imagesets/main/train\.txt`, `imagesets/main/val\.txt`, `imagesets/main/test\.txt`},
}

// findLists returns the lists that the settings name, or else the folder's own.
func findLists(root folder, settings experiment.Data) (paths [3]string) {
	paths = [3]string{settings.TrainList, settings.ValList, settings.TestList}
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
	for i, split := range []string{Train, Val, Test} {
		isCaption := slices.ContainsFunc(root.files, func(file string) bool { return isImage(file) && withoutExtension(file) == split })
		if paths[i] == "" && slices.Contains(root.files, split+".txt") && !isCaption {
			paths[i] = root.path(split + ".txt")
		}
	}
	return paths
}

func readLists(root folder, settings experiment.Data) (splitLists, error) {
	lists := splitLists{splits: map[string]string{}, files: map[string]string{}}
	paths := findLists(root, settings)
	for i, split := range []string{Train, Val, Test} {
		if paths[i] == "" {
			continue
		}
		content, err := textfile.Read(paths[i])
		if err != nil {
			return lists, err
		}
		lists.files[split] = paths[i]
		for line := range strings.Lines(content) {
			name := strings.Trim(line, " \t\n\",;")
			if earlier := lists.splits[stem(name)]; name != "" && earlier != "" && earlier != split {
				lists.warnings = append(lists.warnings, fmt.Sprintf("%s is listed for both %s and %s, and is kept out of %[2]s", name, earlier, split))
			}
			if name != "" {
				lists.splits[stem(name)] = split
			}
		}
	}
	return lists, nil
}

// divide settles each image's split. Lists overrule what the annotations say.
// Without a training split, all that is unclaimed is for training; and without
// a validation split, one is drawn from that.
func (d *Dataset) divide(lists splitLists, settings experiment.Data) {
	d.Warnings = append(d.Warnings, lists.warnings...)
	count := map[string]int{}
	for i, image := range d.Images {
		if listed := lists.splits[stem(image.ID)]; listed != "" || lists.files[image.Split] != "" {
			d.Images[i].Split = listed
		}
		count[d.Images[i].Split]++
	}
	listed := map[string]int{}
	for _, split := range lists.splits {
		listed[split]++
	}
	for _, split := range []string{Train, Val, Test} {
		if lacking := listed[split] - count[split]; lacking > 0 {
			d.Warnings = append(d.Warnings, fmt.Sprintf("%d of the %d images in %s are not in the data", lacking, listed[split], lists.files[split]))
		}
	}

	d.Drawn = count[""] == len(d.Images)
	var training []*Image
	for i := range d.Images {
		if image := &d.Images[i]; image.Split == Train || image.Split == "" && count[Train] == 0 {
			image.Split, training = Train, append(training, image)
		}
	}
	if count[Val] > 0 {
		return
	}
	// Ranking by a hash keeps nearly every image in its split when others are added.
	rank := map[*Image][]byte{}
	for _, image := range training {
		sum := sha256.Sum256(fmt.Append(nil, settings.SplitSeed, " ", stem(image.ID)))
		rank[image] = sum[:]
	}
	slices.SortStableFunc(training, func(a, b *Image) int { return bytes.Compare(rank[a], rank[b]) })
	total := float64(len(training))
	take := func(split string, share float64) {
		for n := max(1, math.Round(share*total)); n > 0 && share > 0 && len(training) > 1; n-- {
			training[0].Split, training = split, training[1:]
		}
	}
	take(Val, settings.ValShare)
	if count[Test] == 0 {
		take(Test, settings.TestShare)
	}
}
