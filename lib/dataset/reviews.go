package dataset

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/internal/base/reviews"
	"github.com/caplab/caplab/lib/experiment"
)

// A folder's reviews lie over whatever else it holds: an approved caption replaces an
// image's others, and an excluded image is left out. They name images by their content.

// LoadWithoutReviews is [LoadContext] for what lies under the folder's reviews.jsonl. It reads no image.
func LoadWithoutReviews(ctx context.Context, settings experiment.Data) (*Dataset, error) {
	return (&loader{settings: settings, withoutReviews: true}).openAndLoad(ctx)
}

// A reviewed image has a review that stands.
type reviewed struct {
	reviews.Review
	path    string
	heldOut bool
}

// readReviews takes the logs out of the folder's files, and finds the image of each review.
func (l *loader) readReviews(ctx context.Context) error {
	logs := reviews.Under(l.root.dir, l.root.files)
	l.root.files = slices.DeleteFunc(slices.Clone(l.root.files), func(file string) bool {
		return filepath.Base(file) == reviews.File && slices.Contains(logs, l.root.path(file))
	})
	if logs == nil || l.withoutReviews {
		return nil
	}
	book, err := reviews.Read(logs...)
	if err != nil || book.Standing() == nil {
		return err
	}
	paths := l.presentImages()
	hashes, err := book.Identify(ctx, paths)
	if err != nil {
		return err
	}
	found := map[string]bool{}
	for i, hash := range hashes {
		if r, _ := book.Of(hash); r.Status != "" {
			l.reviewed, found[r.SHA256] = append(l.reviewed, reviewed{Review: r, path: paths[i], heldOut: book.HeldOut(hash, "")}), true
		}
	}
	standing := book.Standing()
	l.log = &annotationFile{Source: &Source{Path: logs[len(logs)-1], Format: "reviews", Rows: len(standing)}}
	for _, r := range standing {
		if !found[r.SHA256] && r.Status == reviews.Approved {
			l.log.leftOut = append(l.log.leftOut, Skip{Where: l.log.Path, Why: "no image has the sha256 of the review of " + r.Image})
		}
	}
	if lost := l.log.leftOut; lost != nil {
		l.warnings = append(l.warnings, fmt.Sprintf("approved captions in %s whose image was deleted or changed: %d; %s", l.log.Path, len(lost), lost[0].Why))
	}
	l.revised = append(l.revised, l.log)
	return nil
}

// joinReviews comes after all other annotations.
func (l *loader) joinReviews(j *joiner) {
	counted := map[string]bool{} // copies of a file share one row
	for _, r := range l.reviewed {
		name, one := inside(l.images.dir, r.path), j.byKey[r.path]
		if r.Status == reviews.Excluded {
			delete(j.byKey, r.path)
			j.skip(Skip{Where: name, Why: "it is excluded in " + reviews.File}, false)
			continue
		}
		captioned := one != nil && len(one.Captions) > 0
		a := &annotation{place: at(l.log.Path), name: name, captions: []string{r.Caption}}
		if one != nil {
			a.prompt, one.rows = one.dropAnswers(r.Prompt), nil
		}
		if l.settings.PromptField == "" { // a field that is named has the prompt as it is now
			a.prompt = cmp.Or(a.prompt, r.Prompt)
		}
		if !counted[r.SHA256] {
			a.rows, counted[r.SHA256] = 1, true
		}
		one = j.add(a, &claim{query: query{name: name}, first: a, parsed: imagename.Parse(name), found: []string{r.path}}, l.log, byCaptions)
		one.onlyRevised = one.onlyRevised || !captioned
		one.reviewed, one.heldOut, one.mayFollowTwin = true, r.heldOut, r.HeldOut == nil
	}
	j.all = slices.DeleteFunc(j.all, func(one *joined) bool { return one.Path != "" && j.byKey[one.claim.key()] == nil })
}

// holdOut puts the held-out reviews in test. Data with a test split of its own keeps its training images.
func (d *Dataset) holdOut() {
	ownTest := slices.ContainsFunc(d.Images, func(image Image) bool { return image.Split == Test })
	for i, image := range d.Images {
		if d.origins[image.ID].heldOut && (image.Split == "" || image.Split == Train && !ownTest) {
			d.Images[i].Split = Test
		}
	}
}

// holdOutTwins has a review that does not say its side follow a held-out twin, and reports whether any did.
func (d *Dataset) holdOutTwins(groups [][]*Image) (moved bool) {
	for _, group := range groups {
		if !slices.ContainsFunc(group, func(image *Image) bool { return d.origins[image.ID].heldOut && image.Split == Test }) {
			continue
		}
		for _, image := range group {
			if o := d.origins[image.ID]; o.mayFollowTwin && o.givenSplit == Train {
				o.givenSplit, moved = Test, true
				d.origins[image.ID] = o
			}
		}
	}
	return moved
}
