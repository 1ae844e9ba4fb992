package corpus

import (
	"fmt"
	"maps"
	"slices"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/twins"
	"github.com/caplab/caplab/lib/dataset"
)

// A Manifest is what a run remembers of images: those of its own data, and
// those that its parents trained on. It holds only digests, so a pack has it too.
type Manifest []Row

// A Row is one image of a manifest.
type Row struct {
	// Content is the hash of the image's file or, with Features, of its precomputed features.
	Content  string `parquet:"content"`
	Features bool   `parquet:"features"`
	// Look finds the twins of an image that was trained on.
	Look string `parquet:"look,optional"`
	// Name is a digest of its id, and References of its captions, objects and prompt.
	Name       int64  `parquet:"name"`
	References int64  `parquet:"references"`
	Split      string `parquet:"split,dict"`
	// Trained says that the weights have learned from the image.
	Trained bool `parquet:"trained"`
	// Inherited marks a row that is about a parent's data, and has no split.
	Inherited bool `parquet:"inherited"`
}

func (c Corpus) row(image dataset.Image) Row {
	item := dataset.Items([]dataset.Image{image})[0]
	return Row{
		Content: image.Hash, Look: image.Look, Features: c.Features != nil, Split: image.Split,
		Name: cache.ShortKey(image.ID), References: cache.ShortKey(fmt.Sprintf("%q %q", item.References, item.Objects) + item.Prompt),
	}
}

// Manifest lists the corpus, and what parents trained on. learns says whether
// the run itself trains, which an ensemble does not.
func (c Corpus) Manifest(learns bool, parents Manifest) (m Manifest) {
	own := map[Row]bool{}
	for _, image := range c.Images {
		row := c.row(image)
		if row.Trained = learns && row.Split == dataset.Train; !row.Trained {
			row.Look = ""
		}
		m, own[row.inherit()] = append(m, row), true
	}
	for _, row := range parents {
		if row = row.inherit(); row.Trained && !own[row] {
			m, own[row] = append(m, row), true
		}
	}
	return m
}

func (r Row) inherit() Row {
	r.Split, r.Inherited = "", true
	return r
}

// TrainedOn returns a test of whether the weights have learned from an image, or from its twin.
// Features differ with their precision, and are unlike the image's file, so
// where either side has them the same name and references count too.
func (m Manifest) TrainedOn() func(Row) bool {
	contents, labels, labelsOfFeatures := map[string]bool{}, map[[2]int64]bool{}, map[[2]int64]bool{}
	var looks twins.Index
	for i, row := range m {
		if label := [2]int64{row.Name, row.References}; row.Trained {
			looks.Add(i, row.Look)
			contents[row.Content], labels[label] = true, true
			labelsOfFeatures[label] = labelsOfFeatures[label] || row.Features
		}
	}
	return func(row Row) bool {
		label := [2]int64{row.Name, row.References}
		return contents[row.Content] || labelsOfFeatures[label] || row.Features && labels[label] || looks.Twins(row.Look) != nil
	}
}

// Pair returns, for each of the corpus's images, its row or nil. Copies of one
// picture are told apart by name, or failing that by references. Between files and features, only the name is alike.
func (m Manifest) Pair(c Corpus) []*Row {
	key := func(row Row) string { return row.Content }
	if len(m) > 0 && m[0].Features != (c.Features != nil) {
		key = func(row Row) string { return fmt.Sprint(row.Name) }
	}
	unpaired := map[string][]*Row{}
	for i, row := range m {
		if !row.Inherited {
			unpaired[key(row)] = append(unpaired[key(row)], &m[i])
		}
	}
	rows := make([]*Row, len(c.Images))
	for _, alike := range []func(a, b Row) bool{
		func(a, b Row) bool { return a.Name == b.Name },
		func(a, b Row) bool { return a.References == b.References },
		func(_, _ Row) bool { return true },
	} {
		for i, image := range c.Images {
			if rows[i] != nil {
				continue
			}
			now := c.row(image)
			copies := unpaired[key(now)]
			if at := slices.IndexFunc(copies, func(then *Row) bool { return alike(*then, now) }); at >= 0 {
				rows[i] = copies[at]
				unpaired[key(now)] = slices.Delete(copies, at, at+1)
			}
		}
	}
	return rows
}

// TrainingOf returns the part of a corpus that the manifest has in its train split, and counts what the corpus lacks of that.
func (m Manifest) TrainingOf(c Corpus) (training Corpus, lost int) {
	training = Corpus{Dataset: new(dataset.Dataset), Features: c.Features}
	for i, row := range m.Pair(c) {
		if image := c.Images[i]; row != nil && row.Split == dataset.Train && len(image.Captions) > 0 {
			image.Split = dataset.Train
			training.Images = append(training.Images, image)
		}
	}
	for _, row := range m {
		if row.Split == dataset.Train {
			lost++
		}
	}
	return training, lost - len(training.Images)
}

// HeldOutOf reports whether the corpus has every val and test image of the manifest.
func (m Manifest) HeldOutOf(c Corpus) bool {
	present := map[string]bool{}
	for _, image := range c.Images {
		present[image.Hash] = true
	}
	return !slices.ContainsFunc(m, func(row Row) bool { return HeldOut(row.Split) && !present[row.Content] })
}

// SameSplit reports whether a split of the corpus has the remembered images and references.
func (m Manifest) SameSplit(c Corpus, split string) bool {
	type judged struct {
		content    string
		references int64
	}
	then, now := map[judged]int{}, map[judged]int{}
	for _, row := range m {
		if row.Split == split {
			then[judged{row.Content, row.References}]++
		}
	}
	for _, image := range c.Split(split) {
		now[judged{image.Hash, c.row(image).References}]++
	}
	return maps.Equal(then, now)
}

// HeldOut reports whether a split is val or test.
func HeldOut(split string) bool { return split == dataset.Val || split == dataset.Test }
