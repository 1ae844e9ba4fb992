package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/internal/base/secret"
	"github.com/caplab/caplab/internal/model/tokenizer"
)

// These keep a caption inside what scoring accepts, with room for the words that
// its tokenizer splits. A longer one would stop a run only after its first epoch.
const (
	maxWords = 400
	maxBytes = 4000
)

// What gave an image its split, from the weakest. Captions come last so that
// Karpathy's splits overrule COCO's own.
const (
	byFolder = iota + 1
	byObjects
	byCaptions
)

// A joined is the annotations about one image, put together.
type joined struct {
	Image
	origin
	claim *claim // the first
	// prompts has that of each caption, or is nil if none has one.
	prompts []string
	// label is the split as it was written, and authority says by what.
	label     string
	authority int
	contested bool // by two splits
	annotated bool // by a file of objects
}

// A joiner gathers annotations by image.
type joiner struct {
	*Dataset
	imagesDir string
	all       []*joined
	byKey     map[string]*joined
	// drafted has the files of the images whose drafts are not used.
	drafted    map[string]bool
	isReviewed map[string]bool
}

// join turns the annotations into d's images.
func (l *loader) join(ctx context.Context, d *Dataset, objects, captions []*annotationFile, lists splitLists) error {
	j := joiner{Dataset: d, imagesDir: l.images.dir, byKey: map[string]*joined{}, drafted: map[string]bool{}, isReviewed: map[string]bool{}}
	for _, r := range l.reviewed {
		j.isReviewed[r.path] = true
	}
	for _, file := range slices.Concat(objects, captions, l.revised) {
		if err := d.admit(ctx, file); err != nil {
			return err
		}
	}
	for i, files := range [][]*annotationFile{objects, captions} {
		claims, err := l.settleClaims(ctx, files)
		if err != nil {
			return err
		}
		for _, file := range files {
			for a := range file.annotations {
				j.add(&file.annotations[a], claims[a], file, byObjects+i)
			}
			claims = claims[len(file.annotations):]
		}
	}
	if err := l.joinRevised(ctx, &j); err != nil {
		return err
	}
	l.joinReviews(&j)
	if err := l.joinPrompts(ctx, &j); err != nil {
		return err
	}
	for _, path := range l.finder.paths {
		if j.byKey[path] == nil && !j.drafted[path] && !j.isReviewed[path] && imagefile.Is(path) {
			d.UnusedImages = append(d.UnusedImages, inside(l.images.dir, path))
		}
	}
	if !l.imagesOptional && (l.finder.hasImages || slices.ContainsFunc(j.all, func(one *joined) bool { return one.Path != "" })) {
		j.dropFileless(objects != nil, lists)
	} else if !l.imagesOptional {
		d.Warnings = append(d.Warnings, "found no images in "+l.images.dir+"; name their folder with data.images")
	}
	j.settleSplits()
	j.dropCopies()
	j.name()
	return nil
}

// admit gives a file's images their paths if they are inside it, and skips the rows that cannot be used.
func (d *Dataset) admit(ctx context.Context, file *annotationFile) error {
	if file.extract != nil {
		if err := file.extract(ctx); err != nil {
			return err
		}
	}
	file.annotations = slices.DeleteFunc(file.annotations, func(a annotation) bool {
		switch {
		case a.name == "":
			file.damaged = append(file.damaged, Skip{a.place.String(), "it has no image"})
		case a.split != "" && imagename.Split(a.split) == "":
			file.damaged = append(file.damaged, Skip{a.place.String(), fmt.Sprintf("split %q is not train, val or test", a.split)})
		case len(a.prompt) > maxPrompt && utf8.RuneCountInString(a.prompt) > maxPrompt:
			file.damaged = append(file.damaged, Skip{a.place.String(), fmt.Sprintf("its prompt is over the limit of %d characters", maxPrompt)})
		default:
			return false
		}
		return true
	})
	d.Skipped = slices.Insert(d.Skipped, d.lost, file.damaged...)
	d.lost += len(file.damaged)
	d.Skipped = append(d.Skipped, file.leftOut...)
	return nil
}

func (j *joiner) add(a *annotation, c *claim, file *annotationFile, authority int) *joined {
	one := j.byKey[c.key()]
	if one == nil {
		one = &joined{Image: Image{ID: c.alias, Path: c.path()}, claim: c}
		j.byKey[c.key()], j.all = one, append(j.all, one)
	}
	if label := cmp.Or(a.split, file.split); label != "" {
		one.claimFor(label, authority)
	} else if a == c.first {
		one.claimFor(cmp.Or(splitOfPath(a.name), file.folder, splitOfPath(inside(j.imagesDir, one.Path))), byFolder)
	}
	if a.id != "" && a.id != one.AnnotationID {
		one.AnnotationID, one.SecondID = a.id, cmp.Or(a.secondID, one.AnnotationID)
	}
	if one.annotated = one.annotated || authority == byObjects; a.objects != nil {
		one.Objects = a.objects
	}
	rows := a.rows
	for _, caption := range a.captions {
		caption = singleSpaced(caption)
		err := CheckCaption(caption)
		if err == nil {
			one.addCaption(caption, a.prompt)
			continue
		}
		j.skip(Skip{a.place.String(), fmt.Sprint("a caption of ", a.name, " ", err)}, false)
		if a.rows >= len(a.captions) { // the caption was its row's only one
			rows--
		}
	}
	if last := len(one.rows) - 1; last >= 0 && one.rows[last].source == file.Source {
		one.rows[last].rows += rows
	} else {
		one.rows = append(one.rows, rowCount{file.Source, rows})
	}
	return one
}

// CheckCaption says why a data set would skip a caption, as the end of a sentence about it.
func CheckCaption(caption string) error {
	switch {
	case !tokenizer.HasWords(caption):
		return errors.New("has no words")
	case strings.Count(caption, " ") >= maxWords || len(caption) > maxBytes:
		return fmt.Errorf("is over the limit of %d words or %d bytes", maxWords, maxBytes)
	}
	return nil
}

// singleSpaced copies a caption only if it must, since a large data set has many.
func singleSpaced(caption string) string {
	if caption == strings.TrimSpace(caption) && !strings.Contains(caption, "  ") &&
		!strings.ContainsFunc(caption, func(r rune) bool { return r != ' ' && unicode.IsSpace(r) }) {
		return caption
	}
	return strings.Join(strings.Fields(caption), " ")
}

// claimFor puts an image in a split. Between equal claims, the image is held out.
func (one *joined) claimFor(label string, authority int) {
	split := imagename.Split(label)
	switch {
	case split == "" || authority < one.authority:
	case authority > one.authority || slices.Index(splitOrder, split) > slices.Index(splitOrder, one.Split):
		one.contested = authority == one.authority && one.Split != trainval
		one.Split, one.label, one.authority = split, label, authority
	case split != one.Split && split != trainval:
		one.contested = true
	}
}

// dropFileless skips the images that were not found.
func (j *joiner) dropFileless(hasObjects bool, lists splitLists) {
	j.all = slices.DeleteFunc(j.all, func(one *joined) bool {
		if one.Path != "" {
			return false
		}
		// A captions file may cover more than the data set that it is used with.
		expected := !hasObjects || one.annotated
		if len(lists) > 0 {
			expected = lists.has(one.claim.parsed)
		}
		if err := imagefile.Unread(one.claim.name); err != nil {
			one.claim.doubt = fmt.Sprint(one.claim.name, ": ", err)
		}
		j.skip(Skip{one.claim.first.place.String(), cmp.Or(one.claim.doubt, "image "+one.claim.name+" not found")}, expected)
		return true
	})
}

// settleSplits names the images that two splits claimed. It also tells the
// vehicle from the split: a folder called train is a class if its neighbours are
// classes, and no folder is for val or test.
func (j *joiner) settleSplits() {
	var contested []*joined
	neighbours, divided := false, false
	for _, one := range j.all {
		if one.contested {
			contested = append(contested, one)
		}
		neighbours = neighbours || one.Split == "" && len(one.Captions)+len(one.Objects) > 0
		divided = divided || one.authority == byFolder && one.label != Train
	}
	if contested != nil {
		j.Warnings = append(j.Warnings, fmt.Sprintf("%d images are annotated for two splits, and are used only in the later of train, val and test, such as %s (%s)",
			len(contested), contested[0].claim.name, contested[0].Split))
	}
	for _, one := range j.all {
		if neighbours && !divided && one.authority == byFolder {
			one.Split = ""
		}
	}
}

// dropCopies leaves out the images in trainval that are also in a proper split,
// and trains on the others.
func (j *joiner) dropCopies() {
	elsewhere := map[string]bool{}
	for _, one := range j.all {
		if one.Split != trainval && one.Split != "" {
			elsewhere[one.claim.parsed.Stem] = true
		}
	}
	before := len(j.all)
	j.all = slices.DeleteFunc(j.all, func(one *joined) bool { return one.Split == trainval && elsewhere[one.claim.parsed.Stem] })
	if copies := before - len(j.all); copies > 0 {
		j.skip(Skip{trainval, fmt.Sprintf("%d of its images are in another split too, and are used there", copies)}, false)
	}
	for _, one := range j.all {
		if one.Split == trainval {
			one.Split = Train
		}
	}
}

// name gives each image the shortest of its names that no other has, and sorts
// them, so that the order of rows in a file cannot change a run.
func (j *joiner) name() {
	type spelling struct {
		level int
		name  string
	}
	choices, uses := make([][]string, len(j.all)), make(map[spelling]int, 2*len(j.all))
	for i, one := range j.all {
		switch a, file := one.claim.first, one.Path; {
		case file == "":
			one.Alias.Path, choices[i] = one.ID, []string{secret.MaskAddresses(one.ID)}
		case a.path != "": // the cache's folders are no part of its name
			table := filepath.Base(one.rows[0].source.Path)
			one.Alias.Path = a.name
			choices[i] = []string{filepath.Base(file), a.name, path.Join(one.Split, a.name), path.Join(one.Split, table, a.name)}
		default:
			one.Alias.Path = cmp.Or(inside(j.imagesDir, file), file)
			choices[i] = []string{filepath.Base(file), one.Alias.Path}
		}
		for level, choice := range choices[i] {
			if one.Path != "" {
				uses[spelling{level, choice}]++
			}
		}
	}
	j.Images, j.origins = make([]Image, 0, len(j.all)), make(map[string]origin, len(j.all))
	for i, one := range j.all {
		for level, choice := range choices[i] {
			if one.ID = strings.ToValidUTF8(choice, "\uFFFD"); uses[spelling{level, choice}] <= 1 {
				break
			}
		}
		if _, taken := j.origins[one.ID]; taken {
			one.ID = fmt.Sprintf("%d/%s", i+1, one.ID)
		}
		images := one.byPrompt()
		if len(images) > 1 {
			one.picture = one.ID
		}
		for _, image := range images {
			j.Images, j.origins[image.ID] = append(j.Images, image), one.origin
			one.rows = nil // they are counted once
		}
	}
	slices.SortFunc(j.Images, func(a, b Image) int { return cmp.Compare(a.ID, b.ID) })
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
