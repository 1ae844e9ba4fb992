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
func (d *Dataset) divide(lists splitLists) error {
	if err := d.applyLists(lists); err != nil {
		return err
	}
	d.holdOut()
	count := map[string]int{}
	for _, image := range d.Images {
		count[image.Split]++
	}
	d.Drawn, d.drawsVal, d.drawsTest = count[""] == len(d.Images), count[Val] == 0, count[Val]+count[Test] == 0
	trainIsListed := slices.ContainsFunc(lists, func(list splitList) bool { return list.split == Train })
	for _, image := range d.Images {
		// A corrected draft has no split of its own, and is there to be learned from.
		o := d.origins[image.ID]
		o.givenSplit = image.Split
		if image.Split == "" && (count[Train] == 0 || o.onlyRevised && !trainIsListed) {
			o.givenSplit = Train
		}
		d.origins[image.ID] = o
	}
	d.draw(d.askedAgain())
	return nil
}

// draw takes the splits that the data lacks from its training images, and applies the limits.
// Each group of twins goes to one side. It undoes any earlier draw.
func (d *Dataset) draw(twins [][]*Image) {
	for i, image := range d.Images {
		d.Images[i].Split, d.Images[i].Drawn = d.origins[image.ID].givenSplit, false
	}
	if d.drawsVal {
		training := d.shuffled(Train, fmt.Sprint(d.settings.SplitSeed))
		for _, image := range training {
			image.Drawn = true
		}
		lots := intoLots(training, twins)
		if len(lots) == 1 && len(training) > 1 {
			d.warn("all %d images look alike, so none can be held out from the others; if they are different pictures, set data.twins=exact", len(training))
		}
		// Drafts are there to be learned from. They choose the epoch only where people's captions are too few to spare one.
		people := slices.DeleteFunc(slices.Clone(lots), func(lot []*Image) bool { return !slices.ContainsFunc(lot, isByPerson) })
		if len(people) > 1 || len(people) == len(lots) {
			count := float64(len(slices.Concat(people...)))
			if people = take(people, Val, d.settings.ValShare*count); d.drawsTest {
				take(people, Test, d.settings.TestShare*count)
			}
		} else {
			take(lots, Val, d.settings.ValShare*float64(len(training)))
		}
	}
	d.dropDraftsBesidePeople(Val)
	d.dropDraftsBesidePeople(Test)
	d.limit(Train, d.settings.TrainLimit)
	d.limit(Val, d.settings.ValLimit)
}

func isByPerson(image *Image) bool { return image.DraftedBy == "" }

// dropDraftsBesidePeople leaves a held-out split with people's captions alone, if it has any. Its drafts go to no split, since they may be twins of those.
func (d *Dataset) dropDraftsBesidePeople(split string) {
	if len(d.Drafts) == 0 || !slices.ContainsFunc(d.Images, func(image Image) bool { return image.Split == split && isByPerson(&image) }) {
		return
	}
	for i := range d.Images {
		if image := &d.Images[i]; image.Split == split && !isByPerson(image) {
			image.Split = ""
		}
	}
}

// intoLots puts the twins among shuffled images together, at the place of the first by name.
// The place of the earliest would hold large groups out more often than small ones.
func intoLots(shuffled []*Image, twins [][]*Image) (lots [][]*Image) {
	groupOf := map[*Image][]*Image{}
	for _, group := range twins {
		group = slices.DeleteFunc(slices.Clone(group), func(image *Image) bool { return !image.Drawn })
		for _, image := range group {
			groupOf[image] = group
		}
	}
	for _, image := range shuffled {
		if group := groupOf[image]; group == nil {
			lots = append(lots, []*Image{image})
		} else if group[0] == image {
			lots = append(lots, group)
		}
	}
	return lots
}

// take moves the first lots that fit in a count of images to a split, or the smallest if
// none fits. It returns the others, of which there is at least one.
func take(lots [][]*Image, split string, count float64) (left [][]*Image) {
	if count <= 0 || len(lots) < 2 {
		return lots
	}
	smallest := slices.MinFunc(lots, func(a, b []*Image) int { return len(a) - len(b) })
	room := max(int(math.Round(count)), len(smallest))
	for i, lot := range lots {
		if len(lot) > room || left == nil && i == len(lots)-1 {
			left = append(left, lot)
			continue
		}
		room -= len(lot)
		for _, image := range lot {
			image.Split = split
		}
	}
	return left
}

// limit leaves at most so many images in a split, unless most is 0.
func (d *Dataset) limit(split string, most int) {
	if most == 0 {
		return
	}
	images := d.shuffled(split, fmt.Sprint(d.settings.SplitSeed, " limit"))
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
			sum := sha256.Sum256([]byte(seed + " " + stem(d.Picture(*image))))
			rank[image], images = sum[:], append(images, image)
		}
	}
	slices.SortStableFunc(images, func(a, b *Image) int { return bytes.Compare(rank[a], rank[b]) })
	return images
}
