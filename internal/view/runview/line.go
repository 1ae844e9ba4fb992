package runview

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// A Line is what is drawn of a series, from left to right. The browser works it
// out in lines.js, and a test holds the two together.
type Line []Point

// A Point has a Y of NaN at a gap. A mean of several lines has their Deviation.
type Point struct{ X, Y, Deviation float64 }

// fewPoints is the most that are left as they are, since so few would only lag if smoothed.
const fewPoints = 40

// X returns the position of a point on an axis: step, epoch or time.
func (s Series) X(axis string, i int) float64 {
	switch axis {
	case "epoch":
		return s.Epoch[i]
	case "time":
		return s.Time[i]
	}
	return float64(s.Step[i])
}

// Line smooths by a moving average that is divided by the weight gathered so
// far, so that it starts at the first value and not at zero.
func (s Series) Line(axis string, smooth float64) (line Line) {
	var sum, weight float64
	for i, value := range s.Value {
		mean, count := value, 1
		if s.Mean != nil {
			mean, count = s.Mean[i], s.Count[i]
		}
		if Finite(mean) {
			kept := math.Pow(smooth, float64(count))
			sum, weight = kept*sum+(1-kept)*mean, kept*weight+(1-kept)
		}
		if !Finite(value) {
			value = math.NaN()
		} else if smooth > 0 && len(s.Value) > fewPoints {
			value = sum / weight
		}
		if x := s.X(axis, i); Finite(x) {
			line = append(line, Point{X: x, Y: value})
		}
	}
	slices.SortStableFunc(line, func(a, b Point) int { return cmp.Compare(a.X, b.X) })
	return line
}

// at interpolates, and is NaN beyond the line's ends.
func (l Line) at(x float64) float64 {
	i, found := slices.BinarySearchFunc(l, x, func(v Point, x float64) int { return cmp.Compare(v.X, x) })
	switch {
	case found:
		return l[i].Y
	case i == 0 || i == len(l):
		return math.NaN()
	}
	return l[i-1].Y + (l[i].Y-l[i-1].Y)*(x-l[i-1].X)/(l[i].X-l[i-1].X)
}

// Mean returns the mean and the sample standard deviation, at each x of any
// line, of the lines that have a value there.
func Mean(lines []Line) (mean Line) {
	var xs []float64
	for _, point := range slices.Concat(lines...) {
		xs = append(xs, point.X)
	}
	slices.Sort(xs)
	for _, x := range slices.Compact(xs) {
		var values []float64
		for _, line := range lines {
			if y := line.at(x); Finite(y) {
				values = append(values, y)
			}
		}
		point := Point{X: x, Y: stat.Mean(values, nil)}
		if len(values) > 1 {
			point.Deviation = stat.StdDev(values, nil)
		}
		mean = append(mean, point)
	}
	return mean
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
