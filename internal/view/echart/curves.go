package echart

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"
	"github.com/tidwall/gjson"

	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/lib/track"
)

// Controls are the position of those above a view of curves.
type Controls struct {
	// X is the axis. If it is empty, the runs choose.
	X      string  `json:"x"`
	Log    bool    `json:"log"`
	Smooth float64 `json:"smooth"`
}

// Curves are the drawings of some runs' metrics, of which the first is the one that was asked for.
type Curves struct {
	Traces   []Trace   `json:"traces"`
	Drawings []Drawing `json:"drawings"`
	// Datasets are the points of the series, which name them by index.
	Datasets datasets `json:"datasets"`
	Warnings []string `json:"warnings,omitempty"`
	Note     string   `json:"note,omitempty"`
}

// A Trace is an entry of the legend. The id of each of its series starts with its index.
type Trace struct {
	Label string   `json:"label"`
	Runs  []string `json:"runs"`
	Dash  string   `json:"dash"`
}

// A Drawing has a chart for each metric.
type Drawing struct {
	Controls
	Charts []Chart `json:"charts"`
}

// dashes tell apart the lines that share a colour: seeds, and groups past the first ten.
var dashes = []string{"solid", "dashed", "dotted"}

// AskedCurves returns the one drawing that a page asks its server for.
func AskedCurves(runs []*track.Run, asked Controls, grouping runview.Grouping, zoom runview.Range) (Curves, error) {
	metrics := runview.Metrics(runs)
	runs = runview.Logging(runs, metrics)
	traces, err := grouping.Traces(runs)
	if err != nil {
		return Curves{}, err
	}
	asked.X = cmp.Or(asked.X, runview.DefaultAxis(runs, metrics))
	return drawCurves(runs, metrics, traces, []Controls{asked}, runview.Scale{Zoom: zoom, Points: share(8*runview.MaxPoints, traces)})
}

// AllCurves returns a drawing for each axis, each scale and a few smoothings, with
// both the means of seeds and each seed, or else the means of the groups that share a setting. It draws the named metrics, or all. points
// is how many its traces share, so that a file stays small however many they are.
func AllCurves(runs []*track.Run, metrics []string, first Controls, groupBy string, points int) (Curves, error) {
	if len(metrics) == 0 {
		metrics = runview.Metrics(runs)
	}
	runs = runview.Logging(runs, metrics)
	traces, err := runview.Grouping{By: groupBy}.Traces(runs)
	if err != nil {
		return Curves{}, err
	} else if groupBy == "" {
		traces = append(slices.DeleteFunc(traces, func(t runview.Trace) bool { return len(t.Runs) == 1 }), runview.SeedTraces(runs, true)...)
		slices.SortStableFunc(traces, func(a, b runview.Trace) int { return a.Group - b.Group })
	}
	first.X = cmp.Or(first.X, runview.DefaultAxis(runs, metrics))
	all := []Controls{first}
	for _, x := range append([]string{first.X}, runview.Axes...) {
		for _, smooth := range []float64{0, 0.9, 0.99, first.Smooth} {
			for _, log := range []bool{false, true} {
				if c := (Controls{x, log, smooth}); !slices.Contains(all, c) {
					all = append(all, c)
				}
			}
		}
	}
	return drawCurves(runs, metrics, traces, all, runview.Scale{Points: share(points, traces)})
}

func share(points int, traces []runview.Trace) int {
	return min(max(points/max(len(traces), 1), runview.MaxPoints/10), runview.MaxPoints)
}

// drawCurves holds only one metric's points at a time.
func drawCurves(runs []*track.Run, metrics []string, traces []runview.Trace, all []Controls, scale runview.Scale) (Curves, error) {
	c := Curves{Traces: []Trace{}, Drawings: make([]Drawing, len(all))}
	for _, t := range traces {
		trace := Trace{Label: t.Label, Dash: dashes[(t.Seed+t.Group/10)%len(dashes)]}
		for _, run := range t.Runs {
			trace.Runs = append(trace.Runs, run.ID)
		}
		c.Traces = append(c.Traces, trace)
	}
	for i, controls := range all {
		c.Drawings[i] = Drawing{controls, []Chart{}}
	}
	identities, warned := sync.OnceValue(func() map[string]runview.Identity { return runview.Identify(runs) }), map[*track.Run]bool{}
	along := map[string]runview.Logged{all[0].X: runview.ReadAxis(runs, all[0].X)} // only the first can be a metric
	c.Note = greedyNote(runs, metrics)
	for _, metric := range metrics {
		logged, faults := runview.ReadMetric(runs, metric)
		for _, run := range runs {
			if faults[run] != nil && !warned[run] {
				warned[run], c.Warnings = true, append(c.Warnings, fmt.Sprintf("The curves of %s are missing: %v", identities()[run.ID].Label, faults[run]))
			}
		}
		if len(logged) == 0 {
			continue
		}
		curves := map[runview.Scale][]runview.Curve{}
		for i, controls := range all {
			s := scale
			if s.Axis, s.Smooth = controls.X, controls.Smooth; runview.IsSystem(metric) {
				s.Axis, s.Zoom, controls.Log = "time", runview.Range{}, false
			}
			if curves[s] == nil {
				curves[s] = logged.Curves(traces, s, along[s.Axis])
			}
			option, err := optionOf(c.lineChart(curves[s], s.Axis, controls.Log))
			if err != nil {
				return c, err
			}
			c.Drawings[i].Charts = append(c.Drawings[i].Charts, Chart{Title: metric, Option: option, Height: 230, Note: apartNote(traces, curves[s], s.Axis)})
		}
	}
	return c, nil
}

// greedyNote explains why a captioning run's curves may end far from its scores.
func greedyNote(runs []*track.Run, metrics []string) string {
	if slices.ContainsFunc(metrics, func(name string) bool { return strings.HasPrefix(name, "val/") && name != "val/loss" }) && slices.ContainsFunc(runs, func(r *track.Run) bool {
		return gjson.GetBytes(r.Config, "search.beam").Int() > 1 || gjson.GetBytes(r.Config, "search.samples").Int() > 0
	}) {
		return "The scores in the val curves are of greedy search. A run's final scores use its own search, and may differ."
	}
	return ""
}

// apartNote names the traces that have no mean.
func apartNote(traces []runview.Trace, curves []runview.Curve, axis string) string {
	var labels []string
	for i, curve := range curves {
		if curve.Apart {
			labels = append(labels, traces[i].Label)
		}
	}
	if labels == nil {
		return ""
	}
	return fmt.Sprintf("No mean is drawn of %s, whose runs cover no range of %s in common.", strings.Join(labels[:min(len(labels), 5)], "; "), axis)
}

// lineChart has for each trace its line, and behind that its raw values or its band.
func (c *Curves) lineChart(curves []runview.Curve, axis string, log bool) *charts.Line {
	x, y := namedAxis(axis), opts.YAxis{Type: "value", Scale: opts.Bool(true)}
	x.SplitLine, x.AxisPointer = &opts.SplitLine{Show: opts.Bool(false)}, &opts.AxisPointer{Snap: opts.Bool(false)}
	x.Scale = opts.Bool(!slices.Contains(runview.Axes, axis)) // a metric need not start at zero
	if log {
		y.Type = "log"
	}
	line, window := charts.NewLine(), runview.WindowOf(curves, log)
	line.SetGlobalOptions(noLegend, charts.WithXAxisOpts(x), charts.WithYAxisOpts(y), charts.WithTooltipOpts(opts.Tooltip{Trigger: "axis"}),
		charts.WithGridOpts(opts.Grid{Left: "52", Top: "12", Right: "16", Bottom: "42"}))
	for i, curve := range curves {
		add := func(role string, points rows, options ...charts.SeriesOpts) {
			if len(points) > 0 {
				line.AddSeries(c.Traces[i].Label, nil, append(options, charts.WithSeriesId(fmt.Sprint(i, " ", role)), func(s *charts.SingleSeries) {
					s.Data, s.DatasetIndex = nil, c.Datasets.index(points)
				})...)
			}
		}
		noDots := charts.WithLineChartOpts(opts.LineChart{Symbol: "none"})
		add("band", outline(curve.Line, window), noDots,
			charts.WithLineStyleOpts(opts.LineStyle{Opacity: opts.Float(0)}), charts.WithAreaStyleOpts(opts.AreaStyle{Opacity: opts.Float(0.18)}))
		add("raw", rowsOf(curve.Raw, window), noDots, charts.WithLineStyleOpts(opts.LineStyle{Width: 1, Opacity: opts.Float(0.3)}))
		add("line", rowsOf(curve.Line, window), markLines(window.Marks(curve)),
			charts.WithLineChartOpts(opts.LineChart{Symbol: "circle", SymbolSize: 5, ShowSymbol: opts.Bool(len(curve.Line) <= runview.FewPoints)}),
			charts.WithLineStyleOpts(opts.LineStyle{Width: 1.6, Type: c.Traces[i].Dash}))
	}
	return line
}

func markLines(marks []runview.Mark) charts.SeriesOpts {
	return func(s *charts.SingleSeries) {
		for _, mark := range marks {
			charts.WithMarkLineNameXAxisItemOpts(opts.MarkLineNameXAxisItem{Name: mark.Name, XAxis: mark.X})(s)
			s.MarkLineStyle = opts.MarkLineStyle{Symbol: []string{"none", "none"}, Label: &opts.Label{Position: "insideEndBottom", Color: "inherit", Formatter: "{b}"}}
		}
	}
}
