package paper

import (
	"fmt"
	"image/color"
	"strconv"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/caplab/caplab/internal/base/texttable"
	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/internal/view/seeds"
	"github.com/caplab/caplab/internal/view/web"
	"github.com/caplab/caplab/lib/track"
)

// dashes tell apart the lines that share a colour.
var dashes = [][]vg.Length{nil, {4, 2}, {1.2, 1.2}, {5, 2, 1.2, 2}, {8, 3}}

// A trace is one entry of the legend: a run, or several seeds.
type trace struct {
	label string
	style draw.LineStyle
	runs  []*track.Run
}

func tracesOf(runs []*track.Run, each bool) (traces []trace) {
	identities := runview.Identify(runs)
	for i, group := range seeds.Groups(runs) {
		rgb, _ := strconv.ParseUint(web.Palette[i%len(web.Palette)][1:], 16, 32) // each is #rrggbb
		style := func(seed int) draw.LineStyle {
			colour := color.NRGBA{R: uint8(rgb >> 16), G: uint8(rgb >> 8), B: uint8(rgb), A: 255}
			return draw.LineStyle{Color: colour, Width: 1, Dashes: dashes[(seed+i/len(web.Palette))%len(dashes)]}
		}
		if !each && len(group.Runs) > 1 {
			traces = append(traces, trace{fmt.Sprintf("%s (%d seeds)", texttable.Plain(group.Label), len(group.Runs)), style(0), group.Runs})
			continue
		}
		for seed, run := range group.Runs {
			traces = append(traces, trace{texttable.Plain(identities[run.ID].Label), style(seed), []*track.Run{run}})
		}
	}
	return traces
}

func faded(colour color.Color) color.Color {
	c, _ := color.NRGBAModel.Convert(colour).(color.NRGBA)
	c.A = 56
	return c
}

// A legend runs on like text, along the foot of the figure.
type legend struct {
	traces []trace
	places []vg.Point // measured down from the legend's top
	height vg.Length
}

const (
	legendLine   = 11
	legendStroke = 16
)

func newLegend(traces []trace, width vg.Length) legend {
	l, place := legend{traces: traces}, vg.Point{X: margin, Y: legendLine / 2}
	for _, t := range traces {
		length := legendStroke + 4 + textStyle.Width(t.label)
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
		c.StrokeLine2(t.style, x, y, x+legendStroke, y)
		c.FillText(style, vg.Point{X: x + legendStroke + 4, Y: y}, t.label)
	}
}
