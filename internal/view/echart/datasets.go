package echart

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/caplab/caplab/internal/view/runview"
)

// rows are a series' points as JSON, each followed by a comma.
type rows []byte

// rowsOf has [x, y] for a point, with the deviation and the count of seeds for a
// mean. A point that cannot be drawn is [x, null, its value as text].
func rowsOf(line runview.Line, window runview.Window) (r rows) {
	for _, p := range line {
		switch {
		case !window.Shows(p.Y):
			r = fmt.Appendf(r, `[%s,null,"%.4g"],`, position(p.X), p.Y)
		case p.Seeds > 1:
			r = fmt.Appendf(r, "[%s,%.6g,%.4g,%d],", position(p.X), p.Y, min(p.Deviation, math.MaxFloat32), p.Seeds)
		default:
			r = fmt.Appendf(r, "[%s,%.6g],", position(p.X), p.Y)
		}
	}
	return r
}

// outline goes along the top of each stretch of a band, and back along its foot.
// The area under such a line is the band, as the way back takes off what lies below.
func outline(line runview.Line, window runview.Window) (r rows) {
	if !slices.ContainsFunc(line, func(p runview.Point) bool { return p.Deviation > 0 }) {
		return nil
	}
	for _, stretch := range window.Stretches(line) {
		for _, p := range stretch {
			_, high := window.Band(p)
			r = fmt.Appendf(r, "[%s,%.5g],", position(p.X), high)
		}
		for _, p := range slices.Backward(stretch) {
			low, _ := window.Band(p)
			r = fmt.Appendf(r, "[%s,%.5g],", position(p.X), low)
		}
		r = fmt.Appendf(r, "[%s,null],", position(stretch[0].X))
	}
	return r
}

// position keeps all the digits of a step.
func position(x float64) string {
	if x == math.Trunc(x) {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 7, 64)
}

// datasets hold each list of points once, however many drawings have it.
type datasets struct {
	indexes map[string]int
}

func (d *datasets) index(r rows) int {
	if d.indexes == nil {
		d.indexes = map[string]int{}
	}
	if _, known := d.indexes[string(r)]; !known {
		d.indexes[string(r)] = len(d.indexes)
	}
	return d.indexes[string(r)]
}

// MarshalJSON implements [json.Marshaler].
func (d datasets) MarshalJSON() ([]byte, error) {
	all := make([]json.RawMessage, len(d.indexes))
	for r, i := range d.indexes {
		all[i] = json.RawMessage("[" + r[:len(r)-1] + "]")
	}
	return json.Marshal(all)
}
