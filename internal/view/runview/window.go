package runview

import (
	"cmp"
	"math"
	"slices"
	"strconv"
)

// A Window is the values that a chart can show: those of a size up to High and,
// on a log scale, above zero. Any other is a gap with a mark.
type Window struct {
	Log  bool
	High float64
}

const (
	// widest is a size about which an axis does not yet overflow.
	widest = 1e300
	// diverged is how many times larger than all the others' a curve's values must get to be left out.
	diverged = 100
	maxMarks = 20
)

// WindowOf returns the window in which the curves can be read. A linear scale
// leaves out what would flatten the rest: the heights of curves that start among
// the others, and then go far beyond them.
func WindowOf(curves []Curve, log bool) Window {
	type extent struct{ start, peak float64 }
	var all []extent
	for _, curve := range curves {
		e := extent{start: math.NaN()}
		for _, p := range curve.Line {
			if Finite(p.Y) {
				if e.peak = max(e.peak, math.Abs(p.Y)); math.IsNaN(e.start) {
					e.start = math.Abs(p.Y)
				}
			}
		}
		if e.peak > 0 {
			all = append(all, e)
		}
	}
	slices.SortFunc(all, func(a, b extent) int { return cmp.Compare(a.peak, b.peak) })
	for i := 1; i < len(all) && !log; i++ {
		high := 2 * all[i-1].peak
		if all[i].peak > diverged*all[i-1].peak && !slices.ContainsFunc(all[i:], func(e extent) bool { return e.start > high }) {
			return Window{High: min(high, widest)}
		}
	}
	return Window{log, widest}
}

// Shows reports whether y can be drawn.
func (w Window) Shows(y float64) bool { return math.Abs(y) <= w.High && (!w.Log || y >= 1/widest) }

// Band returns the ends of a point's band, which is one deviation wide on each side, but never leaves its runs' values. An end that cannot be drawn is the point itself.
func (w Window) Band(p Point) (low, high float64) {
	if low = max(p.Y-p.Deviation, p.Least); p.Seeds < 2 || !w.Shows(low) {
		low = p.Y
	}
	if high = min(p.Y+p.Deviation, p.Greatest); p.Seeds < 2 || !w.Shows(high) {
		high = p.Y
	}
	return low, high
}

// Stretches returns the parts of a line between its gaps.
func (w Window) Stretches(line Line) (parts []Line) {
	for len(line) > 0 {
		end := slices.IndexFunc(line, func(p Point) bool { return !w.Shows(p.Y) })
		if end < 0 {
			return append(parts, line)
		} else if end > 0 {
			parts = append(parts, line[:end])
		}
		line = line[end+1:]
	}
	return parts
}

// A Mark is where a stretch of values that cannot be drawn begins, and why.
type Mark struct {
	X    float64
	Name string
}

// Marks returns the first few of a curve's.
func (w Window) Marks(c Curve) []Mark {
	all := slices.Concat(c.broken, w.marks(slices.DeleteFunc(slices.Clone(c.Line), func(p Point) bool { return !Finite(p.Y) })))
	slices.SortStableFunc(all, func(a, b Mark) int { return cmp.Compare(a.X, b.X) })
	return all[:min(len(all), maxMarks)]
}

func (w Window) marks(line Line) (marks []Mark) {
	last := ""
	for _, p := range line {
		name := ""
		switch {
		case w.Shows(p.Y):
		case !Finite(p.Y) || p.Y == 0:
			name = strconv.FormatFloat(p.Y, 'g', -1, 64)
		case w.Log && p.Y < 0:
			name = "< 0"
		default:
			name = "off the scale"
		}
		if name != "" && name != last && len(marks) < maxMarks {
			marks = append(marks, Mark{p.X, name})
		}
		last = name
	}
	return marks
}
