package dataset

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/base/twins"
	"github.com/caplab/caplab/lib/experiment"
)

// Verify decodes each image, skips those that fail and hashes the rest. It then
// calls [Dataset.DropLeaks], so the splits are final only after it. The outcome for
// each file is remembered until it changes. status may be nil.
func (d *Dataset) Verify(ctx context.Context, status io.Writer) error {
	faults, err := d.Inspect(ctx, status)
	if err != nil {
		return err
	}
	d.Drop(func(image Image) string { return faults[image.Path] })
	hashes, err := cache.Hashes(ctx, d.presentFiles()...)
	if err != nil {
		return err
	}
	for i := range d.Images {
		if image := &d.Images[i]; image.Path != "" {
			image.Hash, hashes = hashes[0], hashes[1:]
		}
	}
	d.DropLeaks()
	return nil
}

// Inspect sets the Look of each image that can be decoded, and returns the fault of
// each other by its path. It is the part of [Dataset.Verify] that skips nothing.
func (d *Dataset) Inspect(ctx context.Context, status io.Writer) (faults map[string]string, err error) {
	paths := d.presentFiles()
	bar := progress.Count(status, "checking images", len(paths))
	defer bar.Close()
	looks, faults, err := imagefile.Inspect(ctx, paths, func() { bar.Add(1) })
	if d.settings.Twins != experiment.ExactTwins {
		for i, image := range d.Images {
			d.Images[i].Look = looks[image.Path]
		}
	}
	return faults, err
}

func (d *Dataset) presentFiles() []string {
	return slices.DeleteFunc(Paths(d.Images), func(path string) bool { return path == "" })
}

// DropLeaks finds the images that are one picture by their Hash, or twins by their Look.
// Where the splits are drawn, each such group goes to one side. Otherwise a training image
// whose twin is in val or test is named in Warnings, and is then in no split.
func (d *Dataset) DropLeaks() {
	groups := d.findTwins()
	if d.forgetKinds(groups) {
		groups = d.findTwins()
	}
	if d.holdOutTwins(groups) || d.settings.Twins != experiment.ExactTwins && slices.ContainsFunc(groups, isParted) {
		d.draw(groups)
	}
	for _, group := range groups {
		at := slices.IndexFunc(group, func(image *Image) bool { return image.Split == Val || image.Split == Test })
		if at < 0 {
			continue
		}
		heldOut := group[at]
		for _, image := range group {
			likeness := "the same picture"
			if image.Hash != heldOut.Hash {
				likeness = "nearly the same picture"
			}
			switch image.Split {
			case Train:
				image.Split = ""
				d.warn("%s is left out of training, since it is %s as %s (%s)", image.ID, likeness, heldOut.ID, heldOut.Split)
			case "", heldOut.Split:
			default:
				d.warn("%s (%s) and %s (%s) are %s", heldOut.ID, heldOut.Split, image.ID, image.Split, likeness)
			}
		}
	}
}

// findTwins returns the groups of two images or more, and sets Twins.
func (d *Dataset) findTwins() (groups [][]*Image) {
	pictures := make([]twins.Picture, len(d.Images))
	for i, image := range d.Images {
		pictures[i] = twins.Picture{Content: image.Hash, Look: image.Look}
	}
	groups = make([][]*Image, len(d.Images))
	for i, first := range twins.Groups(pictures) {
		groups[first] = append(groups[first], &d.Images[i])
	}
	groups, d.Twins = slices.DeleteFunc(groups, func(group []*Image) bool { return len(group) < 2 }), nil
	for _, group := range groups {
		var ids []string
		for _, image := range group {
			ids = append(ids, d.Picture(*image))
		}
		if ids = slices.Compact(ids); len(ids) > 1 {
			d.Twins = append(d.Twins, ids)
		}
	}
	return groups
}

// longestBurst bounds a group of twins that is also a quarter of the data. One beyond
// that is a kind of picture that looks cannot tell apart, as the pages of a book are.
const longestBurst = 64

// forgetKinds clears the looks of such groups, and reports whether there were any.
func (d *Dataset) forgetKinds(groups [][]*Image) (found bool) {
	for _, group := range groups {
		if len(group) <= longestBurst || 4*len(group) < len(d.Images) || group[0].Look == "" {
			continue
		}
		d.warn("%d images look alike, such as %s and %s, which is too many for a burst, so only exact copies among them count as twins; "+
			"if they show one scene, choose the held-out images yourself with data.val_list", len(group), group[0].ID, group[1].ID)
		for _, image := range group {
			image.Look, found = "", true
		}
	}
	return found
}

// isParted reports whether the draw put a group's images in different splits.
func isParted(group []*Image) bool {
	splits := map[string]bool{}
	for _, image := range group {
		if image.Drawn && image.Split != "" {
			splits[image.Split] = true
		}
	}
	return len(splits) > 1
}

func (d *Dataset) warn(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
}
