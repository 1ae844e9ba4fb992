package chart

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"github.com/caplab/caplab/lib/track"
)

const (
	// maxPoints is about two to a pixel of a wide chart.
	maxPoints = 2000
	// fewPoints is the most that are each drawn with a dot.
	fewPoints = 40
)

// A series is one run as the charts show it.
type series struct {
	label, colour string
	points        map[string][]track.Point
}

// A curve is one metric's chart, as the option that ECharts takes.
type curve struct {
	Metric string
	Option json.RawMessage
}

// curves returns a chart for each metric that any run has.
func curves(runs []series) ([]curve, error) {
	metrics := map[string]bool{}
	for _, run := range runs {
		for name := range run.points {
			metrics[name] = true
		}
	}
	// Losses come first, and then results, before a run's inner workings.
	rank := func(name string) int {
		return slices.Index([]bool{strings.HasSuffix(name, "loss"), !strings.HasPrefix(name, "train"), true}, true)
	}
	var all []curve
	for _, name := range slices.SortedFunc(maps.Keys(metrics), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) }) {
		// go-echarts' own renderer would let a run's name become script, so only its option is used.
		line := overlay(name, runs)
		line.Validate()
		option, err := json.Marshal(line.JSON())
		if err != nil {
			return nil, err
		}
		all = append(all, curve{name, option})
	}
	return all, nil
}

func overlay(metric string, runs []series) *charts.Line {
	// Epochs line up runs of different batch sizes, if all the runs count them.
	axis, x := "epoch", func(p track.Point) float64 { return p.Epoch }
	for _, run := range runs {
		if points := run.points[metric]; len(points) > 0 && !slices.ContainsFunc(points, func(p track.Point) bool { return p.Epoch != 0 }) {
			axis, x = "step", func(p track.Point) float64 { return float64(p.Step) }
		}
	}
	line := charts.NewLine()
	line.SetGlobalOptions(
		charts.WithAnimation(false),
		charts.WithLegendOpts(opts.Legend{Show: opts.Bool(false)}), // the table is the legend of every chart
		charts.WithTooltipOpts(opts.Tooltip{Show: opts.Bool(true), Trigger: "axis"}),
		charts.WithGridOpts(opts.Grid{Left: "8", Right: "16", Top: "12", Bottom: "28", ContainLabel: opts.Bool(true)}),
		charts.WithXAxisOpts(opts.XAxis{Type: "value", Name: axis, NameLocation: "middle", NameGap: 26, SplitLine: &opts.SplitLine{Show: opts.Bool(false)}}),
		charts.WithYAxisOpts(opts.YAxis{Type: "value", Scale: opts.Bool(true)}),
	)
	for _, run := range runs {
		points := thin(run.points[metric], maxPoints)
		var data []opts.LineData
		var marks []opts.MarkLineNameXAxisItem
		for i, point := range points {
			if !finite(x(point)) {
				continue
			}
			// JSON has no NaN: such a value is a gap in the line, marked where it begins.
			xy := []*float64{new(x(point)), new(point.Value)}
			if !finite(point.Value) {
				xy[1] = nil
				if i == 0 || finite(points[i-1].Value) {
					marks = append(marks, opts.MarkLineNameXAxisItem{Name: number(point.Value), XAxis: x(point)})
				}
			}
			data = append(data, opts.LineData{Value: xy})
		}
		if len(data) > 0 {
			line.AddSeries(run.label, data,
				charts.WithLineChartOpts(opts.LineChart{ShowSymbol: opts.Bool(len(data) <= fewPoints), Symbol: "circle", SymbolSize: 6}),
				charts.WithLineStyleOpts(opts.LineStyle{Width: 1.5}),
				charts.WithItemStyleOpts(opts.ItemStyle{Color: run.colour}),
				charts.WithMarkLineNameXAxisItemOpts(marks...),
				charts.WithMarkLineStyleOpts(opts.MarkLineStyle{
					Symbol: []string{"none", "none"},
					Label:  &opts.Label{Show: opts.Bool(true), Formatter: "{b}", Position: "insideEndTop", Color: run.colour},
				}),
			)
		}
	}
	return line
}

// thin keeps about limit points: the ends, and from each stretch between them
// its lowest, its highest and its first value that is not finite. So no spike
// is lost, as it would be by sampling or averaging.
func thin(points []track.Point, limit int) []track.Point {
	if len(points) <= limit {
		return points
	}
	stretch := (2*len(points) + limit - 1) / limit
	kept := []int{0, len(points) - 1}
	for first := 0; first < len(points); first += stretch {
		low, high, broken := -1, -1, -1
		for i := first; i < min(first+stretch, len(points)); i++ {
			switch value := points[i].Value; {
			case !finite(value) && broken < 0:
				broken = i
			case !finite(value):
			case low < 0:
				low, high = i, i
			case value < points[low].Value:
				low = i
			case value > points[high].Value:
				high = i
			}
		}
		kept = append(kept, max(low, 0), max(high, 0), max(broken, 0))
	}
	slices.Sort(kept)
	var thinned []track.Point
	for _, i := range slices.Compact(kept) {
		thinned = append(thinned, points[i])
	}
	return thinned
}

func finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }
