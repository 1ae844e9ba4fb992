package search

import (
	"math"
	"slices"
)

// A beam is the search for one image. A caption that ends keeps its slot, so
// the beam narrows until it is empty. With one slot that is greedy search, and
// with enough of them it is exhaustive.
type beam struct {
	frontier
	width int
}

func newBeam(width int, r rules) *beam {
	return &beam{frontier{rules: r, live: []hypothesis{{}}}, width}
}

type continuation struct {
	parent  int
	index   int // of the token, among the parent's values
	token   int32
	logProb float64
}

func (b *beam) advance(next prediction) {
	previous := b.live
	chosen := b.top(next)
	for b.strike(next, chosen) {
		chosen = b.top(next)
	}
	b.live = nil
	for _, c := range chosen {
		if h, goesOn := b.extend(previous[c.parent], c.token, c.logProb); goesOn {
			h.parent = c.parent
			b.live = append(b.live, h)
		}
	}
	if len(b.live) == 0 && len(b.done) == 0 { // the model allows no token at all
		b.finish(previous[0], false)
	}
}

// strike takes out of a prediction those of the chosen that break a house rule, and reports whether any did.
func (b *beam) strike(next prediction, chosen []continuation) (struck bool) {
	for _, c := range chosen {
		if !b.allows(b.live[c.parent].tokens, c.token) {
			next.of(next.logProbs, c.parent)[c.index], struck = float32(math.Inf(-1)), true
		}
	}
	return struck
}

// top returns the likeliest continuations, the best first, one for each open slot.
func (b *beam) top(next prediction) []continuation {
	open := b.width - len(b.done)
	top := make([]continuation, 0, open+1)
	floor := math.Inf(-1) // which also keeps out NaN
	for parent, h := range b.live {
		forbidden := b.forbidden(h.tokens)
		for i, logProb := range next.of(next.logProbs, parent) {
			if total := h.logProb + float64(logProb); total > floor && !slices.Contains(forbidden, next.token(parent, i)) {
				rank := len(top)
				for rank > 0 && top[rank-1].logProb < total {
					rank--
				}
				if top = slices.Insert(top, rank, continuation{parent: parent, index: i, token: next.token(parent, i), logProb: total}); len(top) >= open {
					top, floor = top[:open], top[open-1].logProb
				}
			}
		}
	}
	return top
}
