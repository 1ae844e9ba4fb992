package dataset

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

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

// divide settles each image's split. Without a training split, all that is
// unclaimed is for training; and without a validation split, one is drawn from that.
func (d *Dataset) divide(lists splitLists, settings experiment.Data) error {
	if err := d.applyLists(lists); err != nil {
		return err
	}
	count := map[string]int{}
	for _, image := range d.Images {
		count[image.Split]++
	}
	d.Drawn = count[""] == len(d.Images)
	for i, image := range d.Images {
		if image.Split == "" && count[Train] == 0 {
			d.Images[i].Split = Train
		}
	}
	if count[Val] == 0 {
		training := d.shuffled(Train, fmt.Sprint(settings.SplitSeed))
		for _, image := range training {
			image.Drawn = true
		}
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
	d.limit(Train, settings.TrainLimit, settings.SplitSeed)
	d.limit(Val, settings.ValLimit, settings.SplitSeed)
	return nil
}

// limit leaves at most so many images in a split, unless most is 0.
func (d *Dataset) limit(split string, most int, seed uint64) {
	if most == 0 {
		return
	}
	images := d.shuffled(split, fmt.Sprint(seed, " limit"))
	for _, image := range images[min(most, len(images)):] {
		image.Split, image.Drawn = "", true
	}
}

// shuffled returns a split's images in a seeded order. Ranking by a hash of
// each name keeps nearly every image in its place when others are added.
func (d *Dataset) shuffled(split, seed string) (images []*Image) {
	rank := map[*Image][]byte{}
	for i := range d.Images {
		if image := &d.Images[i]; image.Split == split {
			sum := sha256.Sum256([]byte(seed + " " + stem(image.ID)))
			rank[image], images = sum[:], append(images, image)
		}
	}
	slices.SortStableFunc(images, func(a, b *Image) int { return bytes.Compare(rank[a], rank[b]) })
	return images
}
