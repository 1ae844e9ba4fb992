package echart

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"github.com/caplab/caplab/internal/run"
	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/lib/track"
)

// A Score names one of the runs' final scores, and the data that it is on.
type Score struct {
	Data string `json:"data"`
	Name string `json:"score"`
}

// Scored is a chart of one score. Each item of its series is named by its run's id.
type Scored struct {
	Score
	Chart
}

// A scoredRun has the score that is drawn.
type scoredRun struct {
	*track.Run
	score float64
}

// A Drawer draws the runs that have a score.
type Drawer func(runs []*track.Run, score Score) (Chart, error)

// ForEachScore returns a chart for every score that any of the runs has.
func ForEachScore(runs []*track.Run, draw Drawer) ([]Scored, error) {
	scores := map[Score]bool{}
	for _, run := range runs {
		for data, values := range runview.ScoresOf(run) {
			for name := range values {
				scores[Score{data, name}] = true
			}
		}
	}
	all := []Scored{}
	for _, score := range slices.SortedFunc(maps.Keys(scores), func(a, b Score) int { return cmp.Or(cmp.Compare(a.Data, b.Data), cmp.Compare(a.Name, b.Name)) }) {
		chart, err := draw(runs, score)
		if err != nil {
			return nil, err
		}
		all = append(all, Scored{score, chart})
	}
	return all, nil
}

// of leaves out imported runs, whose settings and training time are not known.
func (s Score) of(runs []*track.Run) (scored []scoredRun) {
	for _, r := range runs {
		if value, ok := runview.ScoresOf(r)[s.Data][s.Name]; ok && !run.IsImported(r) {
			scored = append(scored, scoredRun{r, value})
		}
	}
	return scored
}

func (s Score) String() string { return fmt.Sprintf("%s (%s)", s.Name, s.Data) }

// Tradeoff is a [Drawer] of each run's score against the time that it took.
func Tradeoff(all []*track.Run, score Score) (c Chart, err error) {
	runs, sign := score.of(all), 1.0
	slices.SortStableFunc(runs, func(a, b scoredRun) int { return cmp.Compare(a.Elapsed, b.Elapsed) })
	if slices.ContainsFunc(all, func(run *track.Run) bool {
		return slices.Contains(run.Minimize, score.Name) || slices.Contains(run.Minimize, score.Data+"/"+score.Name)
	}) {
		sign = -1
	}
	dots, front, best := []opts.ScatterData{}, []opts.LineData{}, 0.0
	for i, run := range runs {
		point := []float64{run.Elapsed, run.score}
		if dots = append(dots, opts.ScatterData{Name: run.ID, Value: point}); i == 0 || sign*(run.score-best) > 0 {
			front, best = append(front, opts.LineData{Name: run.ID, Value: point}), run.score
		}
	}
	size := 12
	if len(runs) > 200 {
		size = 6
	}
	scatter := charts.NewScatter().AddSeries("runs", dots, charts.WithScatterChartOpts(opts.ScatterChart{SymbolSize: size}))
	scatter.Overlap(charts.NewLine().AddSeries("front", front,
		charts.WithLineChartOpts(opts.LineChart{Step: "end", Symbol: "none"}), charts.WithLineStyleOpts(opts.LineStyle{Color: "#8a93a2", Type: "dashed", Width: 1})))
	scatter.SetGlobalOptions(noLegend, grid(16, 28, 28), charts.WithXAxisOpts(namedAxis("training time")), charts.WithYAxisOpts(opts.YAxis{Type: "value", Scale: opts.Bool(true)}))
	c = Chart{Title: score.String() + " against training time", Height: 400, Note: "The dashed line joins the runs that no quicker run beats."}
	c.Option, err = optionOf(scatter)
	return c, err
}
