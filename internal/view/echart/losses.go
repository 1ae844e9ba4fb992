package echart

import (
	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"github.com/caplab/caplab/lib/track"
)

// Losses returns one run's training and validation loss on one chart.
func Losses(title string, run *track.Run) (c Chart, err error) {
	points, err := run.Points()
	if err != nil {
		return c, err
	}
	line := charts.NewLine()
	for _, name := range []string{"train/loss", "val/loss"} {
		var data []opts.LineData
		for _, point := range points[name] {
			data = append(data, opts.LineData{Value: []float64{float64(point.Step), float64(point.Value)}})
		}
		line.AddSeries(name, data, charts.WithLineChartOpts(opts.LineChart{ShowSymbol: opts.Bool(len(data) < 40)}))
	}
	line.SetGlobalOptions(grid(44, 16, 24), charts.WithXAxisOpts(namedAxis("step")), charts.WithYAxisOpts(opts.YAxis{Scale: opts.Bool(true)}),
		charts.WithTooltipOpts(opts.Tooltip{Trigger: "axis"}))
	c = Chart{Title: title, Height: 260}
	c.Option, err = optionOf(line)
	return c, err
}
