package review

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"slices"
	"sync/atomic"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/lib/lab"
)

// A draft is what the model of a round wrote.
type draft struct {
	caption, model string
	confidence     float64
	round          int
}

// A drafter holds one round's model. Its users take turns, and a person's wish cuts a batch of drafts short.
type drafter struct {
	turn      chan struct{}
	captioner *lab.Captioner
	round     int
	cancel    atomic.Pointer[context.CancelFunc]
}

func (d *drafter) interrupt() {
	if cancel := d.cancel.Load(); cancel != nil {
		(*cancel)()
	}
}

func (d *drafter) unload() {
	if d.captioner != nil {
		d.captioner.Close()
		d.captioner = nil
	}
}

// hold waits for the drafter's turn, and calls use.
func (d *drafter) hold(ctx context.Context, use func() error) error {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
		return use()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// release frees the model's memory. It loads again if it is needed.
func (d *drafter) release(ctx context.Context) error {
	d.interrupt()
	return d.hold(ctx, func() error {
		d.unload()
		return nil
	})
}

// withModel calls use with a round's model. Only one is loaded at a time, since each takes gigabytes.
func (r *Review) withModel(ctx context.Context, round Round, use func(*lab.Captioner) error) error {
	d := &r.drafter
	return d.hold(ctx, func() (err error) {
		if d.captioner == nil || d.round != round.Number {
			d.unload()
			if d.captioner, err = r.load(ctx, round); err != nil {
				return err
			}
			d.round = round.Number
		}
		return use(d.captioner)
	})
}

// isOutdated reports whether a photo lacks a draft of the latest round. It needs the lock.
func (r *Review) isOutdated(p *photo) bool { return p.draft == nil || p.draft.round != len(r.rounds)-1 }

func (r *Review) needsDraft(p *photo) bool {
	status := r.state(p).Status
	return (status == Waiting || status == Draft) && r.isOutdated(p)
}

// undrafted returns those that still need the latest round's draft, in the order of drafting.
func (r *Review) undrafted(among []*photo) (photos []*photo) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if among == nil {
		among = r.photos
	}
	for _, p := range among {
		if r.needsDraft(p) {
			photos = append(photos, p)
		}
	}
	slices.SortFunc(photos, func(a, b *photo) int { return cmp.Compare(a.lot, b.lot) })
	if i := slices.Index(photos, r.wanted); i > 0 {
		photos[0], photos[i] = photos[i], photos[0]
	}
	return photos
}

// DraftAll drafts every photo that has no person's caption, with the latest round's model.
func (r *Review) DraftAll(ctx context.Context) error {
	for {
		if more, err := r.DraftSome(ctx, math.MaxInt); err != nil || !more {
			return err
		}
	}
}

// DraftSome takes all the drafts that the cache has, or else writes up to count. more is false once there was nothing to do.
func (r *Review) DraftSome(ctx context.Context, count int) (more bool, err error) {
	if r.undrafted(nil) == nil {
		return false, nil
	}
	round := r.Latest()
	return true, r.withModel(ctx, round, func(captioner *lab.Captioner) error {
		batch, cancel := context.WithCancel(ctx)
		defer cancel()
		r.drafter.cancel.Store(&cancel)
		err := r.draft(batch, captioner, round.Number, r.nextBatch(captioner, count))
		if batch.Err() != nil {
			return ctx.Err()
		}
		return err
	})
}

func (r *Review) nextBatch(captioner *lab.Captioner, count int) []*photo {
	all := r.undrafted(nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	if cached := slices.DeleteFunc(slices.Clone(all), func(p *photo) bool {
		return p.hash == "" || !captioner.Cached(lab.Request{Hash: p.hash, Prompt: p.prompt})
	}); len(cached) > 0 {
		return cached
	} else if len(all) > 0 && all[0] == r.wanted {
		return all[:1]
	}
	return all[:min(count, len(all))]
}

func (r *Review) draft(ctx context.Context, captioner *lab.Captioner, round int, photos []*photo) error {
	if err := r.inspect(ctx, photos); err != nil || len(photos) == 0 {
		return err
	}
	photos = r.undrafted(photos) // their hashes may show that they have been reviewed under other names
	requests := make([]lab.Request, len(photos))
	r.mu.Lock()
	for i, p := range photos {
		requests[i] = lab.Request{Path: p.path, Prompt: p.prompt}
	}
	r.mu.Unlock()
	err := captioner.Stream(ctx, requests, func(first int, results []lab.Result) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		for i, result := range results {
			photos[first+i].draft = &draft{caption: result.Caption, model: captioner.Name(), confidence: result.Confidence, round: round}
		}
		return nil
	})
	if errors.Is(err, lab.ErrLeftOut) { // these get an empty box, in which a person writes
		progress.Logger(r.lab.Status).Warn(err.Error())
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, p := range photos {
			if p.draft == nil {
				p.draft = &draft{round: round}
			}
		}
		return nil
	}
	if errors.Is(err, fs.ErrNotExist) && slices.ContainsFunc(photos, func(p *photo) bool { return !fileio.Exists(p.path) }) { // it has just been renamed
		return r.Scan(ctx)
	}
	return err
}

// Hurry has a photo drafted before the others, if it needs that.
func (r *Review) Hurry(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.named(name); p != nil && p != r.wanted && r.needsDraft(p) {
		r.wanted = p
		r.drafter.interrupt()
	}
}

// alternatives is the width of the search for them.
const alternatives = 4

// Alternatives returns the latest round's likeliest captions of a photo.
func (r *Review) Alternatives(ctx context.Context, name string) (captions []string, err error) {
	photo, err := r.Photo(name)
	if err != nil {
		return nil, err
	}
	r.drafter.interrupt()
	err = r.withModel(ctx, r.Latest(), func(captioner *lab.Captioner) error {
		candidates, err := captioner.Alternatives(ctx, lab.Request{Path: photo.Path, Prompt: photo.Prompt}, alternatives)
		for _, c := range candidates {
			captions = append(captions, c.Caption)
		}
		return err
	})
	return captions, err
}
