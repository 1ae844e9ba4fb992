// Package paper draws curves as SVG, PNG or PDF with gonum/plot, at the size of a paper's column.
package paper

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/lib/chart"
)

// A chart is about as wide as a column of a paper.
const (
	chartWidth  = 3.4 * vg.Inch
	chartHeight = 2.4 * vg.Inch
	margin      = 8
	maxColumns  = 3
	maxCharts   = 24
	maxLines    = 30
)

var canvases = map[string]func(width, height vg.Length) vg.CanvasWriterTo{
	".svg": func(width, height vg.Length) vg.CanvasWriterTo { return vgsvg.New(width, height) },
	".pdf": func(width, height vg.Length) vg.CanvasWriterTo { return vgpdf.New(width, height) },
	".png": func(width, height vg.Length) vg.CanvasWriterTo {
		return vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(300))}
	},
}

// Draw returns the content of a figure's file, in the format that path's extension names.
func Draw(path string, curves chart.Curves) ([]byte, error) {
	newCanvas := canvases[strings.ToLower(filepath.Ext(path))]
	if newCanvas == nil {
		return nil, fmt.Errorf("%s should end in .svg, .png or .pdf", path)
	}
	f, err := prepare(curves)
	if err != nil {
		return nil, fmt.Errorf("cannot draw %s: %w", path, err)
	}
	columns := min(len(f.Metrics), maxColumns)
	rows := (len(f.Metrics) + columns - 1) / columns
	plots := make([][]*plot.Plot, rows)
	for row := range plots {
		plots[row] = make([]*plot.Plot, columns)
	}
	for i, metric := range f.Metrics {
		if plots[i/columns][i%columns], err = f.plot(metric); err != nil {
			return nil, fmt.Errorf("cannot draw %s: %w", path, err)
		}
	}
	width := vg.Length(columns) * chartWidth
	key := newLegend(f.traces, width)
	canvas := newCanvas(width, vg.Length(rows)*chartHeight+key.height)
	whole := draw.New(canvas)
	tiles := draw.Tiles{Rows: rows, Cols: columns, PadX: 2 * margin, PadY: margin, PadTop: margin, PadBottom: margin, PadLeft: margin, PadRight: margin}
	for row, cells := range plot.Align(plots, tiles, draw.Crop(whole, 0, 0, key.height, 0)) {
		for column, cell := range cells {
			if p := plots[row][column]; p != nil {
				p.Draw(cell)
			}
		}
	}
	key.draw(whole)
	var drawn bytes.Buffer
	_, err = canvas.WriteTo(&drawn)
	return drawn.Bytes(), err
}

// A figure is curves with their defaults filled in.
type figure struct {
	chart.Curves
	traces []runview.Trace
}

func prepare(curves chart.Curves) (f figure, err error) {
	f.Curves = curves
	if f.Runs, err = runview.Distinct(f.Runs); err != nil {
		return f, err
	}
	if err := runview.CheckCurves(f.Runs, f.Metrics, string(f.X), f.Smooth); err != nil {
		return f, err
	}
	if len(f.Metrics) == 0 {
		f.Metrics = slices.DeleteFunc(runview.Metrics(f.Runs), runview.IsSystem)
	}
	f.Runs = runview.Logging(f.Runs, f.Metrics)
	switch f.traces, err = (runview.Grouping{By: f.GroupBy, Each: f.Each}).Traces(f.Runs); {
	case err != nil:
		return f, err
	case len(f.Runs) == 0:
		return f, errors.New("these runs have logged no points")
	case len(f.Metrics) > maxCharts:
		return f, fmt.Errorf("%d metrics are over the limit of %d; name some of them", len(f.Metrics), maxCharts)
	case len(f.traces) > maxLines:
		return f, fmt.Errorf("%d lines are over the limit of %d; name fewer runs", len(f.traces), maxLines)
	}
	if f.X == "" {
		f.X = chart.Axis(runview.DefaultAxis(f.Runs, f.Metrics))
	}
	return f, nil
}
