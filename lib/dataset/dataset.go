package dataset

import (
	"fmt"
	"maps"
	"slices"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/score"
)

// The splits. An image that the data's own lists leave out is in none.
const (
	Train = "train"
	Val   = "val"
	Test  = "test"
)

// CheckSplit refuses a name that is neither empty nor a split's.
func CheckSplit(name string) error {
	if name != "" && !slices.Contains(splitOrder, name) {
		return fmt.Errorf("split %q should be train, val or test", name)
	}
	return nil
}

// A Dataset is images with captions, in the order of their ids.
type Dataset struct {
	// Format names the layout that was recognised.
	Format   string
	Images   []Image
	Skipped  []Skip
	Warnings []string
	// Drawn says that the data came with no splits, so that all are from the seed.
	Drawn bool
	// UnusedFiles look like annotations, and were not read. UnusedImages are the
	// image files that no annotation names.
	UnusedFiles  []Skip
	UnusedImages []string
	// UnreadImages are photos in formats that caplab does not read, such as camera RAW.
	UnreadImages []string
	// Drafts counts the captions that are still as a model wrote them, whether or not they are used, by model.
	Drafts map[string]int
	// Twins has the IDs of each group of images that are one picture, or all but. [Dataset.Verify] sets it.
	Twins [][]string

	settings experiment.Data
	// drawsVal and drawsTest say that the data came without that split.
	drawsVal, drawsTest bool
	described           bool // the captions were made from the objects
	lost                int  // how many of Skipped should have been usable images
	sources             []*Source
	origins             map[string]origin // by the image's ID
}

// An Image has at least one caption.
type Image struct {
	// ID is the file's name, with its folders only if another image shares it.
	ID string
	// AnnotationID is the id that the annotations give it, such as COCO's images[].id, or "".
	AnnotationID string
	// Path is empty if the file was not needed, and not found. An image that
	// is inside a Parquet file or a shard has a copy in the cache.
	Path  string
	Split string
	// Drawn says that the seeded draw decided Split, and not the data's lists,
	// annotations or folders alone. It may then change as images are added.
	Drawn bool
	// Prompt is what the data asks about it, if anything. A picture that is asked several
	// things is an Image for each, whose ID ends in # and a digest of its prompt.
	Prompt   string
	Captions []string
	// DraftedBy names the model that wrote Captions if they are drafts, which takes data.drafts=use.
	DraftedBy string
	// Objects is nil where they are unknown.
	Objects []Object
	// Hash identifies the content, and Look is a perceptual digest by which its twins are found. [Dataset.Verify] sets both.
	Hash, Look string
}

// An Object is one labelled thing in an image, or a crowd of them.
type Object struct {
	Class string `json:"class"`
	// Box is left, top, right and bottom, in pixels.
	Box   [4]float64 `json:"box"`
	Crowd bool       `json:"crowd,omitempty"`
}

// A Skip is something in the files that was not used.
type Skip struct {
	Where string `json:"where"`
	Why   string `json:"why"`
}

// Split returns the images of the given splits.
func (d *Dataset) Split(names ...string) []Image {
	return slices.DeleteFunc(slices.Clone(d.Images), func(image Image) bool { return !slices.Contains(names, image.Split) })
}

// Classes lists the classes of all objects, in order.
func (d *Dataset) Classes() []string {
	classes := map[string]bool{}
	for _, image := range d.Images {
		for _, object := range image.Objects {
			classes[object.Class] = true
		}
	}
	return slices.Sorted(maps.Keys(classes))
}

// Captions returns all the captions of the images.
func Captions(images []Image) (captions []string) {
	for _, image := range images {
		captions = append(captions, image.Captions...)
	}
	return captions
}

// Paths returns the images' files.
func Paths(images []Image) []string {
	paths := make([]string, len(images))
	for i, image := range images {
		paths[i] = image.Path
	}
	return paths
}

// FindImages returns paths with each folder replaced by the image files under it.
func FindImages(paths ...string) ([]string, error) { return imagefile.Expand(paths) }

// Items returns images as what captions are scored against.
func Items(images []Image) []score.Item {
	items := make([]score.Item, len(images))
	for i, image := range images {
		items[i] = score.Item{ID: image.ID, References: image.Captions, AnnotationID: image.AnnotationID, Prompt: image.Prompt}
		if image.Objects != nil {
			items[i].Objects = []string{}
		}
		for _, object := range image.Objects {
			items[i].Objects = append(items[i].Objects, object.Class)
			if object.Crowd { // its size is unknown, but "one" is wrong
				items[i].Objects = append(items[i].Objects, object.Class)
			}
		}
	}
	return items
}

// Aliases returns, for each of Images, the other ways in which a prediction may name it.
func (d *Dataset) Aliases() []score.Alias {
	aliases := make([]score.Alias, len(d.Images))
	for i, image := range d.Images {
		aliases[i] = d.origins[image.ID].Alias
	}
	return aliases
}

// Drop skips each image for which fault gives a reason.
func (d *Dataset) Drop(fault func(Image) string) {
	d.Images = slices.DeleteFunc(d.Images, func(image Image) bool {
		why := fault(image)
		if why != "" {
			d.skip(Skip{image.ID, why}, image.Split != "")
		}
		return why != ""
	})
}

// CheckLost returns an error if more than the share limit of the images were
// missing or unreadable. One that merely has no caption or object is not lost.
func (d *Dataset) CheckLost(limit float64) error {
	if total := d.lost + len(d.Images); float64(d.lost) > limit*float64(total) {
		return fmt.Errorf("%d of %d images are missing or unreadable, which is over the limit of %g%% (data.max_lost); the first is %s: %s",
			d.lost, total, 100*limit, d.Skipped[0].Where, d.Skipped[0].Why)
	}
	return nil
}

// skip keeps the lost images at the head of the list, where they are seen first.
func (d *Dataset) skip(s Skip, lost bool) {
	if lost {
		d.Skipped = slices.Insert(d.Skipped, d.lost, s)
		d.lost++
	} else {
		d.Skipped = append(d.Skipped, s)
	}
}
