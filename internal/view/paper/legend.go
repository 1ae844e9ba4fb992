package paper

import (
	"image/color"
	"strconv"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/caplab/caplab/internal/base/texttable"
	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/internal/view/web"
)

// dashes tell apart the lines that share a colour.
var dashes = [][]vg.Length{nil, {4, 2}, {1.2, 1.2}, {5, 2, 1.2, 2}, {8, 3}}

func styleOf(t runview.Trace) draw.LineStyle {
	rgb, _ := strconv.ParseUint(web.Palette[t.Group%len(web.Palette)][1:], 16, 32) // each is #rrggbb
	colour := color.NRGBA{R: uint8(rgb >> 16), G: uint8(rgb >> 8), B: uint8(rgb), A: 255}
	return draw.LineStyle{Color: colour, Width: 1, Dashes: dashes[(t.Seed+t.Group/len(web.Palette))%len(dashes)]}
}

func faded(colour color.Color) color.Color {
	c, _ := color.NRGBAModel.Convert(colour).(color.NRGBA)
	c.A = 56
	return c
}

// A legend runs on like text, along the foot of the figure.
type legend struct {
	traces []runview.Trace
	places []vg.Point // measured down from the legend's top
	height vg.Length
}

const (
	legendLine   = 11
	legendStroke = 16
)

func newLegend(traces []runview.Trace, width vg.Length) legend {
	l, place := legend{traces: traces}, vg.Point{X: margin, Y: legendLine / 2}
	for _, t := range traces {
		length := legendStroke + 4 + textStyle.Width(texttable.Plain(t.Label))
		if place.X > margin && place.X+length > width-margin {
			place = vg.Point{X: margin, Y: place.Y + legendLine}
		}
		l.places = append(l.places, place)
		place.X += length + 2*margin
	}
	l.height = place.Y + legendLine
	return l
}

func (l legend) draw(c draw.Canvas) {
	style := textStyle
	style.YAlign = text.YCenter
	for i, t := range l.traces {
		x, y := l.places[i].X, l.height-l.places[i].Y
		c.StrokeLine2(styleOf(t), x, y, x+legendStroke, y)
		c.FillText(style, vg.Point{X: x + legendStroke + 4, Y: y}, texttable.Plain(t.Label))
	}
}
