// The cells of 4-compare.ipynb at 7b27983. They must compile as they are.
package cells

import (
	"fmt"
	"strings"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"github.com/caplab/caplab/lib/cell"
	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/results/view"
	"github.com/caplab/caplab/lib/track"
)

var scenes = cell.Must(dataset.Scenes(cell.Context(), 3000))
var e = cell.Must(experiment.Load("demo-small", "data.dir="+scenes, "train.epochs=8"))

func cell1() {
	sweep := experiment.Sweep{Vary: []string{"decoder.width=32,64", "train.learning_rate=2e-3,5e-3"}, Seeds: 3}
	runs := cell.Must(lab.Lab{}.Sweep(cell.Context(), e, sweep))
	cell.Keep("sweep", runs...)
	chart.Show(view.Leaderboard{Runs: runs})
}

func cell2() {
	chart.Show(chart.Curves{Runs: cell.Runs("sweep"), Metrics: []string{"train/loss", "val/cider"}, Smooth: 0.9})
}

func cell3() {
	chart.Show(chart.Parallel{Runs: cell.Runs("sweep"), Score: "cider"}, chart.Tradeoff{Runs: cell.Runs("sweep"), Score: "cider"})
}

func cell4() {
	chart.Show(view.Comparison{Runs: cell.Runs("sweep")})
}

func cell5() {
	runs := cell.Runs("sweep")
	cell.Check(track.Sort(runs, "scores.val.cider"))
	worstAndBest := []*track.Run{runs[0], runs[len(runs)-1]}
	chart.Show(view.Comparison{Runs: worstAndBest, Each: true}, view.Gallery{Runs: worstAndBest, Order: view.Disagreement})
}

func cell6() {
	fmt.Println(cell.Must(results.Export("export", cell.Runs("sweep"), results.ExportOptions{})))

	tables := cell.Must(results.ReadExport("export"))
	fmt.Println(len(tables.Runs), "runs,", len(tables.Metrics), "points and", len(tables.Predictions), "captions")
	fmt.Println(tables.Predictions[0].Image, tables.Predictions[0].Caption)
}

func cell7() {
	var dots []opts.ScatterData
	for _, p := range cell.Must(results.ReadExport("export")).Predictions {
		dots = append(dots, opts.ScatterData{Name: p.Caption, Value: []float64{float64(len(strings.Fields(p.Caption))), p.Scores["cider"]}, SymbolSize: 5})
	}
	scatter := charts.NewScatter().AddSeries("captions", dots)
	scatter.SetGlobalOptions(charts.WithXAxisOpts(opts.XAxis{Type: "value", Name: "words"}), charts.WithYAxisOpts(opts.YAxis{Name: "CIDEr"}))
	chart.Show(chart.ECharts(scatter))
}
