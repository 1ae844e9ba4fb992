package dataset

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/lib/text"
)

// These keep a caption inside what scoring accepts, with room for the words that
// its tokenizer splits. A longer one would stop a run only after its first epoch.
const (
	maxWords = 400
	maxBytes = 4000
)

// A joined is the records about one image, put together.
type joined struct {
	Image
	first     record
	ambiguous error
	annotated bool // by the reading of objects
}

// join turns the records of both readings into images.
func (d *Dataset) join(objects, captions reading, images finder, lists splitLists, imagesOptional bool) {
	for _, skip := range slices.Concat(objects.damaged, captions.damaged) {
		d.skip(skip, true)
	}
	all := d.gather(objects, captions, images)
	if !imagesOptional && len(images.byStem) == 0 && !slices.ContainsFunc(all, func(j *joined) bool { return j.Path != "" }) {
		imagesOptional = true
		d.Warnings = append(d.Warnings, "found no images in "+images.dir+"; name their folder with data.images")
	}
	for _, j := range all {
		// A captions file may cover more than the data set that it is used with.
		expected := objects.format == "" || j.annotated
		if len(lists) > 0 {
			expected = lists.has(j.first.name)
		}
		switch {
		case j.Path != "" || imagesOptional:
			d.Images = append(d.Images, j.Image)
		case j.ambiguous != nil:
			d.skip(Skip{j.first.where, j.ambiguous.Error()}, expected)
		default:
			d.skip(Skip{j.first.where, "image " + j.first.name + " not found"}, expected)
		}
	}
	d.dropCopies()
	d.name(images.dir)
}

func (d *Dataset) gather(objects, captions reading, images finder) (all []*joined) {
	type place struct{ near, name string }
	byPlace, byImage := map[place]*joined{}, map[string]*joined{}
	for i, r := range slices.Concat(objects.records, captions.records) {
		split := splitNamed(r.split)
		if split == "" && r.split != "" {
			d.skip(Skip{r.where, fmt.Sprintf("split %q is not train, val or test", r.split)}, true)
			continue
		}
		j := byPlace[place{r.near, r.name}]
		if j == nil {
			path, ambiguous := images.find(r)
			key := cmp.Or(path, withoutExtension(r.name))
			if j = byImage[key]; j == nil {
				j = &joined{Image: Image{ID: r.name, Path: path}, first: r, ambiguous: ambiguous}
				byImage[key], all = j, append(all, j)
			}
			byPlace[place{r.near, r.name}] = j
			j.Split = cmp.Or(j.Split, splitOfPath(r.name), splitOfPath(inside(images.dir, j.Path)))
		}
		// The last to state a split wins, so that Karpathy's overrule COCO's own.
		j.Split = cmp.Or(split, j.Split)
		j.annotated = j.annotated || i < len(objects.records)
		if r.objects != nil {
			j.Objects = r.objects
		}
		for _, caption := range r.captions {
			switch words := strings.Fields(caption); {
			case !text.HasWords(caption):
				d.skip(Skip{r.where, "a caption of " + r.name + " has no words"}, false)
			case len(words) > maxWords || len(caption) > maxBytes:
				d.skip(Skip{r.where, fmt.Sprintf("a caption of %s is over the limit of %d words or %d bytes", r.name, maxWords, maxBytes)}, false)
			default:
				j.Captions = append(j.Captions, strings.Join(words, " "))
			}
		}
	}
	return all
}

// dropCopies leaves out the images in trainval that are also in a proper split,
// and trains on the others.
func (d *Dataset) dropCopies() {
	elsewhere := map[string]bool{}
	for _, image := range d.Images {
		if image.Split != trainval && image.Split != "" {
			elsewhere[stem(image.ID)] = true
		}
	}
	before := len(d.Images)
	d.Images = slices.DeleteFunc(d.Images, func(image Image) bool { return image.Split == trainval && elsewhere[stem(image.ID)] })
	if copies := before - len(d.Images); copies > 0 {
		d.skip(Skip{trainval, fmt.Sprintf("%d of its images are in another split too, and are used there", copies)}, false)
	}
	for i := range d.Images {
		if d.Images[i].Split == trainval {
			d.Images[i].Split = Train
		}
	}
}

// name gives each image that has a file its id, and sorts them all, so that the
// order of rows in a file cannot change a run.
func (d *Dataset) name(dir string) {
	uses := map[string]int{}
	for _, image := range d.Images {
		uses[filepath.Base(image.Path)]++
	}
	for i, image := range d.Images {
		if base := filepath.Base(image.Path); image.Path != "" && uses[base] == 1 {
			d.Images[i].ID = base
		} else if image.Path != "" {
			d.Images[i].ID = cmp.Or(inside(dir, image.Path), image.Path)
		}
		d.Images[i].ID = strings.ToValidUTF8(d.Images[i].ID, "\uFFFD")
	}
	slices.SortFunc(d.Images, func(a, b Image) int { return cmp.Compare(a.ID, b.ID) })
}

func (d *Dataset) dropUncaptioned() {
	d.Images = slices.DeleteFunc(d.Images, func(image Image) bool {
		switch {
		case len(image.Captions) > 0:
			return false
		case len(image.Objects) > 0:
			d.skip(Skip{image.ID, "it has no caption"}, false)
		default:
			d.skip(Skip{image.ID, "it has no caption and no objects"}, false)
		}
		return true
	})
}

// inside returns path from dir, or "" if it lies elsewhere.
func inside(dir, path string) string {
	if relative, err := filepath.Rel(dir, path); err == nil && path != "" && filepath.IsLocal(relative) {
		return filepath.ToSlash(relative)
	}
	return ""
}
