package meteor

import (
	"slices"
	"sort"
)

// beamWidth is the number of partial alignments that METEOR keeps.
const beamWidth = 40

// A path is an alignment of the reference's words up to some position.
type path struct {
	covered  int    // what the matches are worth; more is better
	chunks   int    // finished runs of adjacent matches; fewer is better
	distance int    // less is better
	next     int    // the first reference word that is not yet decided
	chunkEnd int    // where the open run ends in the caption, or -1
	last     int    // the latest match, in aligner.steps, or -1
	used     int    // where this path's set of used caption words is, in aligner.sets
	pending  *match // a match that is counted above, but not yet in last and used
}

// A step is a match, linked to the one before it on its path.
type step struct {
	match    *match
	previous int
}

// An aligner holds the buffers of the search, to reuse them between sentences.
type aligner struct {
	beam, grown []path // best first
	steps       []step
	sets        []uint64 // bit sets of caption words, setSize numbers each
	setSize     int
}

// align chooses matches so that no word is used twice. It moves along the
// reference, keeping the best few ways of matching the words so far.
func (a *aligner) align(candidates [][]match, captionLength int) (matches []match, chunks int) {
	a.setSize = captionLength/64 + 1
	a.sets = append(a.sets[:0], make([]uint64, a.setSize)...)
	a.steps = a.steps[:0]
	a.beam = append(a.beam[:0], path{chunkEnd: -1, last: -1})
	certain := certainMatches(candidates, captionLength)
	for at, options := range candidates {
		a.grown = a.grown[:0]
		for _, p := range a.beam {
			switch {
			case at < p.next:
				a.offer(p)
			case certain[at]:
				p.distance += options[0].offset()
				a.offer(p.with(&options[0]))
			default:
				a.branch(p, options)
			}
		}
		a.beam, a.grown = a.grown, a.beam
		for i := range a.beam {
			a.record(&a.beam[i])
		}
	}
	for i := range a.beam {
		a.beam[i].closeChunk()
	}
	best := slices.MinFunc(a.beam, func(p, q path) int { return p.compare(&q) })
	for i := best.last; i >= 0; i = a.steps[i].previous {
		matches = append(matches, *a.steps[i].match)
	}
	return matches, best.chunks
}

// branch grows a path by each option that is still free, and by none.
func (a *aligner) branch(p path, options []match) {
	for i := range options {
		if m := &options[i]; a.free(p, m.caption) {
			a.offer(p.with(m))
			// METEOR 1.5 charges an option's distance to the options after it,
			// not to itself. Published scores depend on the ties that this breaks.
			p.distance += m.offset()
		}
	}
	p.closeChunk()
	p.next++
	a.offer(p)
}

func (a *aligner) free(p path, s span) bool {
	for i := s.start; i < s.end(); i++ {
		if a.sets[p.used+i/64]&(1<<(i%64)) != 0 {
			return false
		}
	}
	return true
}

// offer keeps a path if it is among the best so far. The earlier wins a tie.
func (a *aligner) offer(p path) {
	if len(a.grown) == beamWidth {
		if p.compare(&a.grown[beamWidth-1]) >= 0 {
			return
		}
		a.grown = a.grown[:beamWidth-1]
	}
	at := sort.Search(len(a.grown), func(i int) bool { return p.compare(&a.grown[i]) < 0 })
	a.grown = slices.Insert(a.grown, at, p)
}

// record stores a path's pending match. Only paths that survive pay for this.
func (a *aligner) record(p *path) {
	m := p.pending
	if m == nil {
		return
	}
	a.steps = append(a.steps, step{m, p.last})
	a.sets = append(a.sets, a.sets[p.used:p.used+a.setSize]...)
	p.pending, p.last, p.used = nil, len(a.steps)-1, len(a.sets)-a.setSize
	for i := m.caption.start; i < m.caption.end(); i++ {
		a.sets[p.used+i/64] |= 1 << (i % 64)
	}
}

// with returns a copy of the path that takes one more match.
func (p *path) with(m *match) path {
	q := *p
	if m.caption.start != q.chunkEnd {
		q.closeChunk()
	}
	q.covered += m.worth()
	q.next, q.chunkEnd, q.pending = m.reference.end(), m.caption.end(), m
	return q
}

func (p *path) compare(q *path) int {
	if p.covered != q.covered {
		return q.covered - p.covered
	}
	if p.chunks != q.chunks {
		return p.chunks - q.chunks
	}
	return p.distance - q.distance
}

func (p *path) closeChunk() {
	if p.chunkEnd >= 0 {
		p.chunks++
		p.chunkEnd = -1
	}
}

// worth counts the words covered. Inexact matches count half on each side,
// rounded down, so a single inexact word is taken only if it adds no chunk.
func (m *match) worth() int {
	if m.stage == exact {
		return m.caption.length + m.reference.length
	}
	return m.caption.length/2 + m.reference.length/2
}

func (m *match) offset() int {
	return max(m.caption.start-m.reference.start, m.reference.start-m.caption.start)
}

// certainMatches marks the reference positions whose only match competes with
// no other for any word. Every alignment takes those.
func certainMatches(candidates [][]match, captionLength int) []bool {
	inCaption, inReference := make([]int, captionLength), make([]int, len(candidates))
	for _, options := range candidates {
		for _, m := range options {
			for i := range m.caption.length {
				inCaption[m.caption.start+i]++
			}
			for j := range m.reference.length {
				inReference[m.reference.start+j]++
			}
		}
	}
	alone := func(claims []int, s span) bool { return slices.Max(claims[s.start:s.end()]) == 1 }
	certain := make([]bool, len(candidates))
	for at, options := range candidates {
		certain[at] = len(options) == 1 && alone(inCaption, options[0].caption) && alone(inReference, options[0].reference)
	}
	return certain
}
