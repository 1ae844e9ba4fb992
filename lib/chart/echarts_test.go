package chart

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv/browser"
	"github.com/caplab/caplab/internal/view/web"
)

func TestAUsersOwnChart(t *testing.T) {
	const code = "__f__console.error('ran')__f__"
	line := charts.NewLine().SetXAxis([]string{hostile, code, "c", "d"}).
		AddSeries(hostile, []opts.LineData{{Value: 1.5}, {Value: math.NaN()}, {Value: float32(math.Inf(1))}, {Name: code, Value: 2}}).
		AddSeries(code, []opts.LineData{{Value: []float64{0, 1}}, {Value: []float64{1, math.NaN()}}})
	line.SetGlobalOptions(charts.WithTitleOpts(opts.Title{Title: "My chart"}), charts.WithInitializationOpts(opts.Initialization{Height: "300px"}),
		charts.WithTooltipOpts(opts.Tooltip{Trigger: "axis", Formatter: opts.FuncOpts(`function (points) { return globalThis.tip = points[0].name + "<br/>" }`)}))
	pie := charts.NewPie().AddSeries("pie", []opts.PieData{{Name: hostile, Value: 1}, {Name: "b", Value: 2}})
	heat := charts.NewHeatMap().SetXAxis([]string{"a"}).AddSeries("heat", []opts.HeatMapData{{Value: [3]float64{0, 0, 1}}})
	heat.SetGlobalOptions(charts.WithYAxisOpts(opts.YAxis{Type: "category", Data: []string{"b"}}), charts.WithVisualMapOpts(opts.VisualMap{Max: 2}))
	file := filepath.Join(t.TempDir(), "own.html")
	require.NoError(t, Save(file, ECharts(line), ECharts(pie), ECharts(heat)))

	tab := browser.Open(t)
	tab.Visit("file://" + file)
	tab.Wait(`$$(".plot canvas").length === 3 && $(".plot").clientHeight === 300`)
	require.JSONEq(t, `[[1.5, null, null, 2], [[0, 1], [1, null]]]`, browser.Eval[string](tab, "JSON.stringify("+drawn+".series.map((s) => s.data.map((d) => d.value)))"))
	require.Equal(t, []string{hostile, code, "c", "d"}, browser.Eval[[]string](tab, drawn+".xAxis[0].data"))
	require.Equal(t, web.Palette, browser.Eval[[]string](tab, drawn+".color"))
	tab.Wait(firstChart + `.dispatchAction({type: "showTip", seriesIndex: 0, dataIndex: 0}) ?? globalThis.tip`)
	require.Zero(t, browser.Eval[int](tab, `$$("img").length`), "the formatter ran, and what it returned is text")
	light := browser.Eval[string](tab, drawn+".title[0].textStyle.color")
	tab.Dark(true)
	tab.Wait(drawn + `.title[0].textStyle.color !== "` + light + `"`)
	tab.Screenshot("own-charts")
	require.Empty(t, tab.Errors())

	_, err := ECharts(charts.NewWordCloud()).HTML()
	require.ErrorContains(t, err, "needs the script echarts-wordcloud.min.js")
	_, err = ECharts((*charts.Bar)(nil)).HTML()
	require.ErrorContains(t, err, "is nil")
	require.ErrorContains(t, Save(filepath.Join(t.TempDir(), "own.pdf"), ECharts(pie)), "figure.Save saves curves")
}
