package review

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/caplab/caplab/internal/base/reviews"
)

// A Status says whose a photo's caption is, if it has one.
type Status string

// A photo is Waiting until it has a draft. One that has a person's caption in another of the folder's files is Approved.
const (
	Waiting    Status = "waiting"
	Draft      Status = reviews.Withdrawn
	Approved   Status = reviews.Approved
	Excluded   Status = reviews.Excluded
	Unreadable Status = "unreadable"
)

// A Photo is one of the folder's, as it stood when it was asked for.
type Photo struct {
	// Name is its path in the folder, with slashes.
	Name    string `json:"name"`
	Path    string `json:"-"`
	Hash    string `json:"hash"`
	Status  Status `json:"status"`
	Caption string `json:"caption"`
	// Prompt is what the folder's tables ask about it, if anything.
	Prompt string `json:"prompt,omitempty"`
	// Own says that the caption is from another of the folder's files, and not from a review.
	Own bool `json:"own,omitempty"`
	// Draft is what Model wrote. Confidence is its mean log-probability, which is a weak sign of a right caption.
	Draft      string  `json:"draft,omitempty"`
	Model      string  `json:"model,omitempty"`
	Confidence float64 `json:"confidence,omitempty"`
	// HeldOut says that no round trains on it.
	HeldOut bool `json:"held_out,omitempty"`
	// Broken says how the caption breaks each house rule that it does.
	Broken []string `json:"broken,omitempty"`
	// Twin is the approved caption of another photo that is all but the same.
	Twin  string `json:"twin,omitempty"`
	Fault string `json:"fault,omitempty"`
	// Revision changes with each decision about the photo.
	Revision int `json:"revision"`
}

// state returns what is cheap to know of a photo. It needs the lock.
func (r *Review) state(p *photo) Photo {
	review, revision := r.book.Of(p.hash)
	out := Photo{Name: p.name, Path: p.path, Hash: p.hash, Prompt: p.prompt, Status: Waiting, Fault: p.fault, Revision: revision}
	switch {
	case review.Status != "":
		out.Status, out.Caption, out.Draft, out.Model = Status(review.Status), review.Caption, review.Draft, review.Model
		out.HeldOut = r.book.HeldOut(p.hash, p.look)
	case p.fault != "":
		out.Status = Unreadable
	case p.own != "":
		out.Status, out.Caption, out.Own = Approved, p.own, true
	case p.draft != nil:
		out.Status, out.Caption, out.Draft, out.Model = Draft, p.draft.caption, p.draft.caption, p.draft.model
		out.Confidence, out.HeldOut = p.draft.confidence, p.heldOut
	}
	return out
}

// describe completes a photo's state. It needs the lock.
func (r *Review) describe(p *photo) Photo {
	out := r.state(p)
	switch out.Status {
	case Draft: // a twin may have been reviewed since it was drafted
		twin, _ := r.book.Twin(p.hash, p.look)
		p.heldOut = r.book.HeldOut(p.hash, p.look)
		out.Twin, out.HeldOut = twin.Caption, p.heldOut
	case Approved:
		out.Broken = r.Broken(out.Caption)
	}
	return out
}

// ErrNoPhoto is matched by the error for a name that is not among the folder's images.
var ErrNoPhoto = errors.New("the folder has no such photo")

// Photo returns the one of a name.
func (r *Review) Photo(name string) (Photo, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.named(name); p != nil {
		return r.describe(p), nil
	}
	return Photo{}, fmt.Errorf("%s: %w", name, ErrNoPhoto)
}

// A Filter selects photos. The zero value selects all.
type Filter struct {
	Status Status `json:"status"`
	// Folder has the photos in one and under it.
	Folder string `json:"folder"`
	// Text is looked for in the caption and the name, in any case.
	Text string `json:"text"`
	// Limit is the most that are returned, unless it is zero.
	Limit int `json:"limit"`
}

// Photos returns those that a filter selects, by name, and how many there are without its limit.
func (r *Review) Photos(filter Filter) (photos []Photo, total int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fold := func(text string) string { return strings.ToLower(norm.NFC.String(text)) }
	text := fold(filter.Text)
	for _, p := range r.photos {
		state := r.state(p)
		if cmp.Or(filter.Status, state.Status) != state.Status || filter.Folder != "" && !strings.HasPrefix(p.name, filter.Folder+"/") ||
			text != "" && !strings.Contains(fold(state.Caption+"\n"+p.name), text) {
			continue
		}
		if total++; filter.Limit == 0 || total <= filter.Limit {
			photos = append(photos, r.describe(p))
		}
	}
	return photos, total
}

// Folders lists those that hold photos, at any depth.
func (r *Review) Folders() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	folders := map[string]bool{}
	for _, p := range r.photos {
		for dir := path.Dir(p.name); dir != "." && !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(folders))
}

// Counts are of the folder's photos.
type Counts struct {
	Photos     int `json:"photos"`
	Approved   int `json:"approved"`
	Excluded   int `json:"excluded"`
	Drafts     int `json:"drafts"`
	Waiting    int `json:"waiting"`
	Unreadable int `json:"unreadable"`
	// HeldOut are among the approved, and Outdated are the drafts of an earlier round.
	HeldOut  int `json:"held_out"`
	Outdated int `json:"outdated"`
}

// Counts returns them as they are now.
func (r *Review) Counts() Counts {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := Counts{Photos: len(r.photos)}
	of := map[Status]*int{Approved: &c.Approved, Excluded: &c.Excluded, Draft: &c.Drafts, Waiting: &c.Waiting, Unreadable: &c.Unreadable}
	for _, p := range r.photos {
		state := r.state(p)
		*of[state.Status]++
		if state.Status == Approved && state.HeldOut {
			c.HeldOut++
		} else if state.Status == Draft && r.isOutdated(p) {
			c.Outdated++
		}
	}
	return c
}

// Refresh reads the decisions that another process has made since.
func (r *Review) Refresh() error { return r.book.Refresh() }
