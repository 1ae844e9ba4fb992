package runview

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/caplab/caplab/lib/track"
)

// A Line is a metric's values, from left to right.
type Line []Point

// A Point of a mean has the count of its Seeds, their Deviation, and their Least and Greatest values.
type Point struct {
	X, Y, Deviation float64
	Seeds           int
	Least, Greatest float64
}

// FewPoints is the most that are left as they are, since so few would only lag if smoothed.
const FewPoints = 40

// Finite reports whether value is neither NaN nor infinite.
func Finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// placeOn returns where a point lies on one of [Axes].
func placeOn(axis string) func(track.Point) float64 {
	switch axis {
	case "epoch":
		return func(p track.Point) float64 { return p.Epoch }
	case "time":
		return func(p track.Point) float64 { return p.Elapsed }
	}
	return func(p track.Point) float64 { return float64(p.Step) }
}

// lineOf smooths by a moving average that is divided by the weight gathered so
// far, so that it starts at the first value and not at zero.
func lineOf(points []track.Point, place func(track.Point) float64, smooth float64) Line {
	line := make(Line, 0, len(points))
	var sum, weight float64
	for _, p := range points {
		x, y := place(p), p.Value
		if Finite(y) && smooth > 0 && len(points) > FewPoints {
			sum, weight = smooth*sum+(1-smooth)*y, smooth*weight+(1-smooth)
			y = sum / weight
		}
		if Finite(x) {
			line = append(line, Point{X: x, Y: y})
		}
	}
	slices.SortStableFunc(line, func(a, b Point) int { return cmp.Compare(a.X, b.X) })
	return line
}

// index returns that of the first point at or past x.
func (l Line) index(x float64) (i int, found bool) {
	return slices.BinarySearchFunc(l, x, func(p Point, x float64) int { return cmp.Compare(p.X, x) })
}

// at interpolates, and is NaN beyond the line's ends.
func (l Line) at(x float64) float64 {
	i, found := l.index(x)
	switch {
	case found:
		return l[i].Y
	case i == 0 || i == len(l):
		return math.NaN()
	}
	return l[i-1].Y + (l[i].Y-l[i-1].Y)*(x-l[i-1].X)/(l[i].X-l[i-1].X)
}

// A mean has a point wherever any of its longest few lines has, and where the others have until it would interpolate too many values.
const (
	fewLines   = 5
	mostValues = 20_000
)

// positions returns where lines, of which none is empty, have points within the range that they all cover.
func positions(lines []Line) (xs []float64) {
	from, to := math.Inf(-1), math.Inf(1)
	for _, line := range lines {
		from, to = max(from, line[0].X), min(to, line[len(line)-1].X)
	}
	if from > to {
		return nil
	}
	xs = []float64{from, to}
	for i, line := range slices.SortedStableFunc(slices.Values(lines), func(a, b Line) int { return len(b) - len(a) }) {
		if i >= fewLines && (len(xs)+len(line))*len(lines) > mostValues {
			break
		}
		for _, p := range line {
			if from <= p.X && p.X <= to {
				xs = append(xs, p.X)
			}
		}
	}
	slices.Sort(xs)
	return slices.Compact(xs)
}

// mean returns the mean and the sample standard deviation of lines, over the range that they all cover. It is NaN where any of them is not finite.
func mean(lines []Line) (mean Line) {
	values := make([]float64, len(lines))
	for _, x := range positions(lines) {
		for i, line := range lines {
			values[i] = line.at(x)
		}
		p := Point{X: x, Seeds: len(lines), Least: slices.Min(values), Greatest: slices.Max(values)}
		p.Y, p.Deviation = stat.MeanStdDev(values, nil)
		if p.Y = min(max(p.Y, p.Least), p.Greatest); !Finite(p.Least) || !Finite(p.Greatest) {
			p = Point{X: x, Y: math.NaN()}
		}
		mean = append(mean, p)
	}
	return mean
}

// within keeps a point more at each end, so that the line reaches the edges.
func (l Line) within(r Range) Line {
	if r == (Range{}) || len(l) == 0 {
		return l
	}
	first, _ := l.index(r.From)
	last, _ := l.index(r.To)
	return l[max(first-1, 0):min(max(last, first)+1, len(l))]
}

// thinned keeps about limit points: the ends, and from each stretch between them
// its lowest, its highest and its first value that is not finite. So no spike
// is lost, as it would be by sampling or averaging.
func (l Line) thinned(limit int) (thin Line) {
	if len(l) <= limit {
		return l
	}
	kept, stretch := []int{0, len(l) - 1}, (2*len(l)+limit-1)/limit
	for first := 0; first < len(l); first += stretch {
		low, high, broken := -1, -1, -1
		for i := first; i < min(first+stretch, len(l)); i++ {
			switch y := l[i].Y; {
			case !Finite(y) && broken < 0:
				broken = i
			case !Finite(y):
			case low < 0:
				low, high = i, i
			case y < l[low].Y:
				low = i
			case y > l[high].Y:
				high = i
			}
		}
		kept = append(kept, max(low, 0), max(high, 0), max(broken, 0))
	}
	slices.Sort(kept)
	for _, i := range slices.Compact(kept) {
		thin = append(thin, l[i])
	}
	return thin
}

// RoundUp returns the least of 1, 2 and 5 times a power of ten that reaches a positive size.
func RoundUp(size float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(size))))
	for _, step := range []float64{1, 2, 5} {
		if step*power >= size*(1-1e-9) {
			return step * power
		}
	}
	return 10 * power
}
