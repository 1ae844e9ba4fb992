package dataset

import "math"

// The sides of an [Object.Box].
const (
	left = iota
	top
	right
	bottom
)

// relate says how the boxes of two groups lie. Where one rests on the other,
// it is the subject; otherwise the first is.
func relate(a, b group) (subject group, relation string, object group) {
	if restsOn(b.box, a.box) {
		return b, "on", a
	}
	if restsOn(a.box, b.box) {
		return a, "on", b
	}
	// The offset between the centres, as a share of the offset at which the boxes would touch.
	apart := func(from, to int) float64 {
		return (a.box[from] + a.box[to] - b.box[from] - b.box[to]) / (a.box[to] - a.box[from] + b.box[to] - b.box[from])
	}
	switch across, down := apart(left, right), apart(top, bottom); {
	case !(max(math.Abs(across), math.Abs(down)) > 0.3): // also where there are no boxes
		relation = "near"
	case math.Abs(across) >= math.Abs(down) && across < 0:
		relation = "to the left of"
	case math.Abs(across) >= math.Abs(down):
		relation = "to the right of"
	case down < 0:
		relation = "above"
	default:
		relation = "below"
	}
	return a, relation, b
}

// restsOn reports whether upper stands out above lower, is centred over it and
// ends inside it, as a rider does on a horse or a bottle on a table.
func restsOn(upper, lower [4]float64) bool {
	centre := (upper[left] + upper[right]) / 2
	return upper[top] < lower[top] && lower[top] <= upper[bottom] && upper[bottom] < lower[bottom] &&
		lower[left] < centre && centre < lower[right] && upper[right]-upper[left] < 1.5*(lower[right]-lower[left])
}

func area(box [4]float64) float64 { return (box[right] - box[left]) * (box[bottom] - box[top]) }

func union(a, b [4]float64) [4]float64 {
	return [4]float64{min(a[left], b[left]), min(a[top], b[top]), max(a[right], b[right]), max(a[bottom], b[bottom])}
}
