package echart

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/lib/track"
)

const (
	maxAxes       = 8
	maxCategories = 12
	// axisRoom is the pixels that an axis needs for its labels, which wrap there.
	axisRoom = 92
)

// Parallel is a [Drawer] of a line for each run, through the settings that differ
// to its score. It has no option if none differ.
func Parallel(all []*track.Run, score Score) (c Chart, err error) {
	scored := score.of(all)
	runs, lines := make([]*track.Run, len(scored)), make([][]float64, len(scored))
	for i, run := range scored {
		runs[i] = run.Run
	}
	differing := track.Differences(runs)
	if len(differing) == 0 {
		return Chart{Note: "This needs scored runs whose settings differ."}, nil
	}
	var axes parallelAxes
	for _, setting := range mostVaried(differing) {
		for i, coordinate := range axes.addSetting(setting) {
			lines[i] = append(lines[i], coordinate)
		}
	}
	axes.add("score", opts.ParallelAxis{Name: score.Name, Type: "value"})
	data := make([]opts.ParallelData, len(scored))
	for i, run := range scored {
		data[i] = opts.ParallelData{Name: run.ID, Value: append(lines[i], run.score)}
	}
	parallel := charts.NewParallel().AddSeries("runs", data, charts.WithLineStyleOpts(opts.LineStyle{Width: 2, Opacity: opts.Float(0.8)}))
	parallel.SetGlobalOptions(noLegend, charts.WithParallelComponentOpts(opts.ParallelComponent{Left: "50", Top: "56", Right: "56", Bottom: "20"})).Accept(axes)

	c = Chart{Title: "Settings and " + score.String(), Height: 420, MinWidth: axisRoom * len(axes.list), Note: "Drag along an axis to pick out runs."}
	if drawn := len(axes.list) - 1; drawn < len(differing) {
		c.Note += fmt.Sprintf(" Of the %d settings that differ, these %d tell the runs apart best.", len(differing), drawn)
	}
	c.Option, err = optionOf(parallel)
	return c, err
}

// parallelAxes give a chart axes with three options that go-echarts' own lack.
type parallelAxes struct {
	charts.BaseConfigurationVisitor
	list []parallelAxis
}

type parallelAxis struct {
	opts.ParallelAxis
	ID    string         `json:"id"`
	Scale bool           `json:"scale"`
	Label opts.AxisLabel `json:"axisLabel"`
}

// VisitParallelAxis implements [charts.ConfigurationVisitor].
func (a parallelAxes) VisitParallelAxis([]opts.ParallelAxis) any { return a.list }

func (a *parallelAxes) add(id string, axis opts.ParallelAxis) {
	axis.Dim = len(a.list)
	a.list = append(a.list, parallelAxis{axis, id, true, opts.AxisLabel{Width: axisRoom - 10, Overflow: "break", VerticalAlign: "bottom"}})
}

// addSetting adds an axis with a tick for each value of a setting, or a scale if
// it has many numbers. It returns each run's place on that.
func (a *parallelAxes) addSetting(setting track.Difference) (coordinates []float64) {
	values, numeric := slices.Compact(slices.Sorted(slices.Values(setting.Values))), true
	slices.SortStableFunc(values, func(a, b string) int {
		x, _ := number(a)
		y, _ := number(b)
		return cmp.Compare(x, y)
	})
	places, labels := map[string]float64{}, make([]string, len(values))
	for i, value := range values {
		_, ok := number(value)
		places[value], labels[i], numeric = float64(i), cmp.Or(value, "unset"), numeric && ok
	}
	axis := opts.ParallelAxis{Name: strings.Replace(setting.Key, ".", ".\n", 1), Type: "category", Data: labels}
	if numeric && len(values) > maxCategories {
		for _, value := range values {
			places[value], _ = number(value)
		}
		if axis.Type, axis.Data = "value", nil; places[values[0]] > 0 && places[values[len(values)-1]] >= 30*places[values[0]] {
			axis.Type = "log"
		}
	}
	a.add("setting "+setting.Key, axis)
	for _, value := range setting.Values {
		coordinates = append(coordinates, places[value])
	}
	return coordinates
}

// mostVaried keeps the settings with the most values, if there are too many. Of
// those that divide the runs alike, as a model's name and its options do, it keeps one.
func mostVaried(settings []track.Difference) (kept []track.Difference) {
	if len(settings) <= maxAxes {
		return settings
	}
	variety, partitions := map[string]int{}, map[string]string{}
	for _, setting := range settings {
		numbers, partition := map[string]int{}, make([]int, len(setting.Values))
		for i, value := range setting.Values {
			numbers[value] = cmp.Or(numbers[value], len(numbers)+1)
			partition[i] = numbers[value]
		}
		// A setting that some runs lack counts for less than one that all have.
		variety[setting.Key], partitions[setting.Key] = 2*len(numbers)-min(numbers[""], 1), fmt.Sprint(partition)
	}
	for _, setting := range slices.SortedStableFunc(slices.Values(settings), func(a, b track.Difference) int { return variety[b.Key] - variety[a.Key] }) {
		if len(kept) < maxAxes && !slices.ContainsFunc(kept, func(k track.Difference) bool { return partitions[k.Key] == partitions[setting.Key] }) {
			kept = append(kept, setting)
		}
	}
	slices.SortFunc(kept, func(a, b track.Difference) int { return cmp.Compare(a.Key, b.Key) })
	return kept
}

// number is 0 and false for a setting that is none.
func number(text string) (float64, bool) {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || !runview.Finite(value) {
		return 0, false
	}
	return value, true
}
