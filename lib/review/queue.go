package review

import (
	"cmp"
	"slices"

	"github.com/caplab/caplab/internal/base/reviews"
)

// Queue returns the next drafts to read, the least certain first. Every fifth is a held-out photo, and those come
// in a random order, so that they stand for the whole folder. Skipped photos and earlier rounds' drafts come last.
func (r *Review) Queue(count int) (queue []Photo) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var doubted, heldOut []*photo
	read, readHeldOut, seen := 0, 0, map[string]bool{}
	for _, p := range r.photos {
		state := r.state(p)
		switch {
		case state.Status == Approved && !state.Own:
			if read++; state.HeldOut {
				readHeldOut++
			}
		case state.Status != Draft || seen[p.hash]: // one decision covers a file's copies
		case state.HeldOut:
			heldOut, seen[p.hash] = append(heldOut, p), true
		default:
			doubted, seen[p.hash] = append(doubted, p), true
		}
	}
	precedence := func(a, b *photo) int {
		return cmp.Or(cmp.Compare(a.skipped, b.skipped), cmp.Compare(b.draft.round, a.draft.round))
	}
	slices.SortFunc(doubted, func(a, b *photo) int {
		return cmp.Or(precedence(a, b), cmp.Compare(a.draft.confidence, b.draft.confidence), cmp.Compare(a.lot, b.lot))
	})
	slices.SortFunc(heldOut, func(a, b *photo) int { return cmp.Or(precedence(a, b), cmp.Compare(a.lot, b.lot)) })
	for ; len(queue) < count && len(doubted)+len(heldOut) > 0; read++ {
		due := (readHeldOut+1)*reviews.OneIn <= read+1
		from := &doubted
		if len(doubted) == 0 || len(heldOut) > 0 && (precedence(heldOut[0], doubted[0]) < 0 || due && precedence(heldOut[0], doubted[0]) == 0) {
			from = &heldOut
			readHeldOut++
		}
		queue, *from = append(queue, r.describe((*from)[0])), (*from)[1:]
	}
	return queue
}

// Skip sends a photo to the end of the queue. That is forgotten when the review is closed.
func (r *Review) Skip(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	skipped := r.named(name)
	r.skips++
	for _, p := range r.photos {
		if skipped != nil && p.hash == skipped.hash {
			p.skipped = r.skips
		}
	}
}
