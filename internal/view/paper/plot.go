package paper

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/caplab/caplab/internal/base/texttable"
	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/lib/chart"
)

var textStyle = text.Style{Color: color.Black, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: 8}, Handler: plot.DefaultTextHandler}

// plot returns one metric's chart.
func (f figure) plot(metric string) (*plot.Plot, error) {
	logged, faults := runview.ReadMetric(f.Runs, metric)
	for _, run := range f.Runs {
		if faults[run] != nil {
			return nil, faults[run]
		}
	}
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = texttable.Plain(string(f.X)), texttable.Plain(metric)
	if f.X == chart.Time {
		p.X.Label.Text = "time (s)"
	}
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = textStyle.Font, textStyle.Font
		axis.Label.Padding, axis.Padding, axis.Tick.Length, axis.Tick.Marker = 3, 2, 3, roundTicks{}
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, color.Gray{Y: 225}
	p.Add(grid)
	curves := logged.Curves(f.traces, runview.Scale{Axis: string(f.X), Smooth: f.Smooth, Points: runview.MaxPoints}, runview.ReadAxis(f.Runs, string(f.X)))
	window := runview.WindowOf(curves, f.Log)
	for i, curve := range curves {
		if curve.Apart {
			return nil, fmt.Errorf("in %s, the runs of %s cover no range of %s in common, and so have no mean; draw each apart", metric, f.traces[i].Label, f.X)
		}
		style := styleOf(f.traces[i])
		p.Add(marks{window.Marks(curve), style.Color})
		addLine(p, window, curve.Raw, draw.LineStyle{Color: faded(style.Color), Width: 0.4})
		addLine(p, window, curve.Line, style)
	}
	if f.Log && p.Y.Min <= p.Y.Max { // which it is not if there was nothing to draw
		p.Y.Scale, p.Y.Tick.Marker, p.Y.Min, p.Y.Max = plot.LogScale{}, logTicks{}, p.Y.Min/1.05, p.Y.Max*1.05
	}
	return p, nil
}

// addLine adds each stretch of a line between its gaps, in its band if it has one.
func addLine(p *plot.Plot, window runview.Window, line runview.Line, style draw.LineStyle) {
	for _, stretch := range window.Stretches(line) {
		var middle, upper, lower plotter.XYs
		for _, v := range stretch {
			low, high := window.Band(v)
			middle, upper, lower = append(middle, plotter.XY{X: v.X, Y: v.Y}), append(upper, plotter.XY{X: v.X, Y: high}), append(lower, plotter.XY{X: v.X, Y: low})
		}
		if !slices.Equal(upper, lower) {
			slices.Reverse(lower)
			p.Add(&plotter.Polygon{XYs: []plotter.XYs{append(upper, lower...)}, Color: faded(style.Color)})
		}
		if len(middle) == 1 {
			p.Add(&plotter.Scatter{XYs: middle, GlyphStyle: draw.GlyphStyle{Color: style.Color, Radius: 1.5, Shape: draw.CircleGlyph{}}})
		} else {
			p.Add(&plotter.Line{XYs: middle, LineStyle: style})
		}
	}
}

// marks are drawn as upright lines.
type marks struct {
	all    []runview.Mark
	colour color.Color
}

func (m marks) Plot(c draw.Canvas, p *plot.Plot) {
	across, _ := p.Transforms(&c)
	label := textStyle
	label.Color, label.Rotation, label.XAlign = m.colour, math.Pi/2, text.XRight
	for _, mark := range m.all {
		c.StrokeLine2(draw.LineStyle{Color: m.colour, Width: 0.5, Dashes: dashes[2]}, across(mark.X), c.Min.Y, across(mark.X), c.Max.Y)
		c.FillText(label, vg.Point{X: across(mark.X), Y: c.Max.Y}, mark.Name)
	}
}

// DataRange widens only the horizontal axis.
func (m marks) DataRange() (left, right, bottom, top float64) {
	none := math.Inf(1)
	if len(m.all) == 0 {
		return none, -none, none, -none
	}
	return m.all[0].X, m.all[len(m.all)-1].X, none, -none
}

// roundTicks are at multiples of 1, 2 or 5 times a power of ten.
type roundTicks struct{}

func (roundTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	step := runview.RoundUp(cmp.Or(high/7-low/7, 1))
	for i := range 9 {
		if value := (math.Ceil(low/step) + float64(i)) * step; value <= high {
			ticks = append(ticks, tick(value))
		}
	}
	return ticks
}

// logTicks has more than powers of ten, between which a loss seldom falls far enough.
type logTicks struct{}

func (logTicks) Ticks(low, high float64) (ticks []plot.Tick) {
	decades, steps := math.Log10(high)-math.Log10(low), []float64{1, 2, 5}
	if decades < 1 {
		return roundTicks{}.Ticks(low, high)
	} else if decades > 2.5 {
		steps = steps[:1]
	}
	for power := int(math.Floor(math.Log10(low))); float64(power) <= math.Log10(high); power += int(math.Ceil(decades / 7)) {
		for _, step := range steps {
			if value := step * math.Pow10(power); low <= value && value <= high {
				ticks = append(ticks, tick(value))
			}
		}
	}
	return ticks
}

func tick(value float64) plot.Tick {
	return plot.Tick{Value: value, Label: strconv.FormatFloat(value, 'g', 8, 64)}
}
