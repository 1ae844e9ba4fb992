package review

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/caplab/caplab/internal/base/reviews"
	"github.com/caplab/caplab/lib/dataset"
)

// A Decision gives a photo, as a person saw it, a new status: Approved, Excluded, or Draft to withdraw their review.
type Decision struct {
	Photo   Photo  `json:"photo"`
	Status  Status `json:"status"`
	Caption string `json:"caption"`
}

// Approve makes a caption the person's.
func (p Photo) Approve(caption string) Decision {
	return Decision{Photo: p, Status: Approved, Caption: caption}
}

// Exclude leaves the photo out of training, scoring and delivery.
func (p Photo) Exclude() Decision { return Decision{Photo: p, Status: Excluded, Caption: p.Caption} }

// Withdraw undoes every review of the photo.
func (p Photo) Withdraw() Decision { return Decision{Photo: p, Status: Draft} }

// ErrChanged is matched by the error for a decision about a photo that has been decided again since it was seen.
var ErrChanged = errors.New("it has been reviewed elsewhere since it was shown")

// Decide appends all of the decisions to reviews.jsonl or none, and waits for the disk. It returns their photos as they are then.
func (r *Review) Decide(ctx context.Context, decisions ...Decision) ([]Photo, error) {
	photos, err := r.photosOf(decisions)
	if err != nil {
		return nil, err
	} else if err := r.inspect(ctx, photos); err != nil {
		return nil, err
	} else if err := r.record(ctx, photos, decisions); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	after := make([]Photo, len(photos))
	for i, p := range photos {
		after[i] = r.describe(p)
	}
	return after, nil
}

func (r *Review) record(ctx context.Context, photos []*photo, decisions []Decision) error {
	now := json.RawMessage(strconv.Quote(time.Now().Format(time.RFC3339)))
	return r.book.Append(ctx, func() (lines []reviews.Review, err error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		for i, d := range decisions {
			line, err := r.line(photos[i], d)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", photos[i].name, err)
			}
			line.Time = now
			lines = append(lines, line)
		}
		return lines, nil
	})
}

// photosOf finds each photo by its name or, if that has gone or is another's, by its hash.
func (r *Review) photosOf(decisions []Decision) (photos []*photo, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, d := range decisions {
		p := r.named(d.Photo.Name)
		if d.Photo.Hash != "" && (p == nil || p.hash != d.Photo.Hash && p.hash != "") {
			if i := slices.IndexFunc(r.photos, func(p *photo) bool { return p.hash == d.Photo.Hash }); i >= 0 {
				p = r.photos[i]
			} else {
				p = nil
			}
		}
		if p == nil {
			return nil, fmt.Errorf("%s: %w", d.Photo.Name, ErrNoPhoto)
		}
		photos = append(photos, p)
	}
	return photos, nil
}

// line needs the lock.
func (r *Review) line(p *photo, d Decision) (reviews.Review, error) {
	line := reviews.Review{
		SHA256: p.hash, Image: p.name, Caption: singleSpaced(d.Caption), Status: string(d.Status),
		Prompt: p.prompt, Draft: d.Photo.Draft, Model: d.Photo.Model, Look: p.look,
	}
	_, revision := r.book.Of(p.hash)
	if p.own != "" && revision == 0 { // a round may have learned from that caption
		line.HeldOut = new(false)
	}
	switch fault := dataset.CheckCaption(line.Caption); {
	case !slices.Contains([]Status{Approved, Excluded, Draft}, d.Status):
		return line, fmt.Errorf("the status is %q, and should be approved, excluded or draft", d.Status)
	case p.hash == "" || p.fault != "" && d.Status == Approved:
		return line, errors.New(p.fault)
	case d.Status == Approved && fault != nil:
		return line, fmt.Errorf("the caption %w", fault)
	case revision != d.Photo.Revision:
		return line, ErrChanged
	}
	return line, nil
}
