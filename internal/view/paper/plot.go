package paper

import (
	"cmp"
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

const maxMarks = 20

var textStyle = text.Style{Color: color.Black, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: 8}, Handler: plot.DefaultTextHandler}

// plot returns one metric's chart.
func (f figure) plot(metric string) *plot.Plot {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = string(f.X), texttable.Plain(metric)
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
	for _, t := range f.traces {
		var lines []runview.Line
		var raw runview.Line
		for _, run := range t.runs {
			if series, ok := f.points[run.ID].Series[metric]; ok {
				lines, raw = append(lines, series.Line(string(f.X), f.Smooth)), series.Line(string(f.X), 0)
				p.Add(f.marks(series, t.style))
			}
		}
		if len(lines) == 1 && f.Smooth > 0 {
			f.addLine(p, raw, draw.LineStyle{Color: faded(t.style.Color), Width: 0.4})
		}
		f.addLine(p, runview.Mean(lines), t.style)
	}
	if f.Log && p.Y.Min <= p.Y.Max { // which it is not if there was nothing to draw
		p.Y.Scale, p.Y.Tick.Marker, p.Y.Min, p.Y.Max = plot.LogScale{}, logTicks{}, p.Y.Min/1.05, p.Y.Max*1.05
	}
	return p
}

// drawable also refuses what is so large, or so small, that an axis about it would overflow.
func (f figure) drawable(y float64) bool { return math.Abs(y) <= 1e300 && (!f.Log || y >= 1e-300) }

// addLine adds each stretch of a line between its gaps, in its band if it has one.
func (f figure) addLine(p *plot.Plot, line runview.Line, style draw.LineStyle) {
	var middle, upper, lower plotter.XYs
	for _, v := range append(line, runview.Point{Y: math.NaN()}) {
		if f.drawable(v.Y) {
			edge := func(y float64) plotter.XY {
				if !f.drawable(y) {
					y = v.Y
				}
				return plotter.XY{X: v.X, Y: y}
			}
			middle, upper, lower = append(middle, edge(v.Y)), append(upper, edge(v.Y+v.Deviation)), append(lower, edge(v.Y-v.Deviation))
			continue
		}
		if !slices.Equal(upper, lower) {
			slices.Reverse(lower)
			p.Add(&plotter.Polygon{XYs: []plotter.XYs{append(upper, lower...)}, Color: faded(style.Color)})
		}
		if len(middle) == 1 {
			p.Add(&plotter.Scatter{XYs: middle, GlyphStyle: draw.GlyphStyle{Color: style.Color, Radius: 1.5, Shape: draw.CircleGlyph{}}})
		} else if len(middle) > 1 {
			p.Add(&plotter.Line{XYs: middle, LineStyle: style})
		}
		middle, upper, lower = nil, nil, nil
	}
}

// marks are upright lines where each stretch of values that cannot be drawn begins.
type marks struct {
	xs     []float64
	names  []string
	colour color.Color
}

func (f figure) marks(series runview.Series, style draw.LineStyle) marks {
	m, last := marks{colour: style.Color}, ""
	for i, value := range series.Value {
		name := ""
		if value < 0 && runview.Finite(value) && f.Log {
			name = "< 0"
		} else if !f.drawable(value) {
			name = strconv.FormatFloat(value, 'g', 3, 64)
		}
		if x := series.X(string(f.X), i); name != "" && name != last && runview.Finite(x) && len(m.xs) < maxMarks {
			m.xs, m.names = append(m.xs, x), append(m.names, name)
		}
		last = name
	}
	return m
}

func (m marks) Plot(c draw.Canvas, p *plot.Plot) {
	across, _ := p.Transforms(&c)
	label := textStyle
	label.Color, label.Rotation, label.XAlign = m.colour, math.Pi/2, text.XRight
	for i, x := range m.xs {
		c.StrokeLine2(draw.LineStyle{Color: m.colour, Width: 0.5, Dashes: dashes[2]}, across(x), c.Min.Y, across(x), c.Max.Y)
		c.FillText(label, vg.Point{X: across(x), Y: c.Max.Y}, m.names[i])
	}
}

// DataRange widens only the horizontal axis.
func (m marks) DataRange() (left, right, bottom, top float64) {
	none := math.Inf(1)
	return slices.Min(append(m.xs, none)), slices.Max(append(m.xs, -none)), none, -none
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
