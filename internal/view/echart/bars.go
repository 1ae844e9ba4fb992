package echart

import (
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"
)

// Bars returns a chart with a bar for each label. A histogram's bars touch.
func Bars(title string, labels []string, values []float64, histogram bool) (c Chart, err error) {
	// Words read best beside horizontal bars, and numbers under upright ones.
	upright := histogram || !slices.ContainsFunc(labels, func(label string) bool { return utf8.RuneCountInString(label) > 4 })
	data := make([]opts.BarData, len(values))
	for i, value := range values {
		if data[i].Value = value; !upright {
			data[i].Label = &opts.Label{Show: opts.Bool(true), Position: "right", Formatter: strconv.FormatFloat(value, 'g', 7, 64)}
		}
	}
	style := opts.BarChart{BarCategoryGap: "28%"}
	if histogram {
		style.BarCategoryGap = "6%"
	}
	bar := charts.NewBar().SetXAxis(labels).AddSeries(title, data, charts.WithBarChartOpts(style))
	bar.SetGlobalOptions(noLegend, charts.WithTooltipOpts(opts.Tooltip{Trigger: "axis"}))
	if c = (Chart{Title: title, Height: 280}); upright {
		bar.SetGlobalOptions(grid(16, 16, 8))
	} else {
		c.Height = min(22*len(labels)+40, 1200)
		bar.XYReversal().SetGlobalOptions(grid(16, 56, 8),
			charts.WithXAxisOpts(opts.XAxis{Type: "value"}),
			charts.WithYAxisOpts(opts.YAxis{Type: "category", Inverse: opts.Bool(true), AxisLabel: &opts.AxisLabel{Width: 220, Overflow: "truncate"}}))
	}
	c.Option, err = optionOf(bar)
	return c, err
}
