package dataset

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/lib/experiment"
)

// trainval lasts only until dropCopies.
const trainval = imagename.TrainVal

// splitOfPath returns the outermost folder of a relative path that is named for a split.
func splitOfPath(path string) (folder string) {
	if name := imagename.Parse(path); filepath.IsLocal(path) && name.URL == "" && !strings.Contains(path, ":") {
		for _, folder := range name.Folders {
			if imagename.Split(folder) != "" {
				return folder
			}
		}
	}
	return ""
}

// splitOfFileName returns the split in a name such as train-00000-of-00002.parquet, if it has just one.
func splitOfFileName(path string) (split string) {
	for _, word := range fileWords(path) {
		if found := imagename.Split(word); found != "" && split != "" && found != split {
			return ""
		} else if found != "" {
			split = found
		}
	}
	return split
}

func fileWords(path string) []string {
	return strings.FieldsFunc(strings.ToLower(filepath.Base(path)), func(r rune) bool { return !unicode.IsLetter(r) })
}

// stem is the part of an image's name that seeds what is drawn for it.
func stem(name string) string {
	return imagename.WithoutExtension(path.Base(imagename.Fold(strings.ReplaceAll(name, `\`, "/"))))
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
