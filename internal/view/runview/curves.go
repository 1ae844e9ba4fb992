package runview

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/caplab/caplab/internal/base/suggest"
	"github.com/caplab/caplab/internal/view/seeds"
	"github.com/caplab/caplab/lib/track"
)

// MaxPoints is how many a curve is thinned to: about two to a pixel of a wide chart.
const MaxPoints = 2000

// Axes are what any curve can be drawn against. So can another metric.
var Axes = []string{"step", "epoch", "time"}

// Metrics returns the names of the runs' metrics: losses first, and then
// results, before a run's inner workings.
func Metrics(runs []*track.Run) []string {
	all := map[string]track.Summary{}
	for _, run := range runs {
		maps.Copy(all, run.Metrics)
	}
	rank := func(name string) int {
		return slices.Index([]bool{strings.HasSuffix(name, "loss"), !strings.HasPrefix(name, "train"), true}, true)
	}
	return slices.SortedFunc(maps.Keys(all), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) })
}

// IsSystem reports whether a metric is the machine's, which is sampled by the clock and not by the step.
func IsSystem(metric string) bool { return strings.HasPrefix(metric, "system/") }

// CheckCurves refuses a metric that no run has, and an axis or a smoothing that is out of range.
func CheckCurves(runs []*track.Run, metrics []string, axis string, smooth float64) error {
	known := Metrics(runs)
	for _, name := range metrics {
		if len(known) == 0 {
			return fmt.Errorf("none of these runs has logged %q, or any other metric", name)
		} else if !slices.Contains(known, name) {
			return fmt.Errorf("none of these runs has logged %q; did you mean %s? They have: %s", name, suggest.Nearest(name, known), strings.Join(known, ", "))
		}
	}
	if axis != "" && !slices.Contains(Axes, axis) && (!slices.Contains(known, axis) || IsSystem(axis)) {
		return fmt.Errorf("the axis %q should be step, epoch or time, or one of the metrics: %s", axis, strings.Join(slices.DeleteFunc(known, IsSystem), ", "))
	}
	if smooth < 0 || smooth >= 1 || math.IsNaN(smooth) {
		return fmt.Errorf("a smoothing of %g should be at least 0 and less than 1", smooth)
	}
	return nil
}

// Logging returns the runs that have logged any of the metrics.
func Logging(runs []*track.Run, metrics []string) []*track.Run {
	return slices.DeleteFunc(slices.Clone(runs), func(run *track.Run) bool {
		return !slices.ContainsFunc(metrics, func(name string) bool { return run.Metrics[name].Count > 0 })
	})
}

// DefaultAxis is the epoch, which lines up runs of different batch sizes, if
// all the runs count epochs in some of the metrics. Otherwise it is the step.
func DefaultAxis(runs []*track.Run, metrics []string) string {
	for _, run := range runs {
		shortestFirst := slices.SortedFunc(slices.Values(metrics), func(a, b string) int { return run.Metrics[a].Count - run.Metrics[b].Count })
		if !slices.ContainsFunc(shortestFirst, func(name string) bool {
			points, err := run.Metric(name) // a run that cannot be read is not drawn, and has no say
			return err != nil && !errors.Is(err, track.ErrNoMetric) || slices.ContainsFunc(points, func(p track.Point) bool { return p.Epoch != 0 })
		}) {
			return "step"
		}
	}
	return "epoch"
}

// A Trace is one entry of a legend: a run, or the mean of several.
type Trace struct {
	Label string
	Runs  []*track.Run
	// Group numbers the set of seeds, and Seed a single run within it.
	Group, Seed int
}

// A Grouping says which runs are drawn as their mean. The zero value joins seeds.
type Grouping struct {
	// By, if it is set, joins the runs that have one value of that setting.
	By string
	// Each keeps seeds apart.
	Each bool
}

// Traces has one for each group of runs, and refuses a setting that none of them has.
func (g Grouping) Traces(runs []*track.Run) (traces []Trace, err error) {
	if g.By == "" {
		return SeedTraces(runs, g.Each), nil
	}
	byValue, keys := map[string][]*track.Run{}, map[string]string{}
	for _, run := range runs {
		settings := run.Settings()
		maps.Copy(keys, settings)
		byValue[settings[g.By]] = append(byValue[settings[g.By]], run)
	}
	if _, known := keys[g.By]; !known && len(runs) > 0 {
		return nil, fmt.Errorf("none of these runs has the setting %q; did you mean %s?", g.By, suggest.Nearest(g.By, slices.Sorted(maps.Keys(keys))))
	}
	number := func(text string) float64 { value, _ := strconv.ParseFloat(text, 64); return value }
	for i, value := range slices.SortedFunc(maps.Keys(byValue), func(a, b string) int { return cmp.Or(cmp.Compare(number(a), number(b)), cmp.Compare(a, b)) }) {
		label := g.By + "=" + cmp.Or(value, "unset")
		if count := len(byValue[value]); count > 1 {
			label += fmt.Sprintf(" (%d runs)", count)
		}
		traces = append(traces, Trace{Label: label, Runs: byValue[value], Group: i})
	}
	return traces, nil
}

// SeedTraces has one for each set of seeds or, with each, for each run.
func SeedTraces(runs []*track.Run, each bool) (traces []Trace) {
	identities := Identify(runs)
	for i, group := range seeds.Groups(runs) {
		if !each && len(group.Runs) > 1 {
			label := fmt.Sprintf("%s (%d seeds)", identities[group.Runs[0].ID].GroupLabel, len(group.Runs))
			traces = append(traces, Trace{label, group.Runs, i, 0})
			continue
		}
		for seed, run := range group.Runs {
			traces = append(traces, Trace{identities[run.ID].Label, []*track.Run{run}, i, seed})
		}
	}
	return traces
}

// Logged is every point of one metric, by run.
type Logged map[*track.Run][]track.Point

// ReadMetric also returns why each run that is missing could not be read.
func ReadMetric(runs []*track.Run, metric string) (Logged, map[*track.Run]error) {
	points, errs := make([][]track.Point, len(runs)), make([]error, len(runs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, run := range runs {
		if run.Metrics[metric].Count > 0 || run.Status != track.Finished {
			group.Go(func() error {
				points[i], errs[i] = run.Metric(metric)
				return nil
			})
		}
	}
	_ = group.Wait() // each has its own error
	logged, faults := Logged{}, map[*track.Run]error{}
	for i, run := range runs {
		if errs[i] != nil && !errors.Is(errs[i], track.ErrNoMetric) {
			faults[run] = errs[i]
		} else if len(points[i]) > 0 {
			logged[run] = points[i]
		}
	}
	return logged, faults
}

// ReadAxis returns the points of an axis that is a metric, and nil for any other. A run that cannot be read has none.
func ReadAxis(runs []*track.Run, axis string) Logged {
	if axis == "" || slices.Contains(Axes, axis) {
		return nil
	}
	logged, _ := ReadMetric(runs, axis)
	return logged
}

// A Range is a stretch of the horizontal axis. The zero Range is all of it.
type Range struct{ From, To float64 }

// A Scale says how points become a curve.
type Scale struct {
	Axis   string
	Smooth float64
	Zoom   Range
	// Points is about how many are kept of a line.
	Points int
}

// A Curve is what is drawn of a trace. It has no Line if its runs lack the metric.
type Curve struct {
	Line Line
	// Raw is a single run's line before smoothing, if that changed it.
	Raw Line
	// Apart says that its runs cover no range in common, and so have no mean.
	Apart bool
	// broken are where any of a mean's seeds was not finite.
	broken []Mark
}

// Curves smooths and averages all the logged points, and thins them last. along is what [ReadAxis] gives for the scale's.
func (l Logged) Curves(traces []Trace, s Scale, along Logged) []Curve {
	curves := make([]Curve, len(traces))
	for i, trace := range traces {
		var raw Line
		var lines []Line
		for _, run := range trace.Runs {
			place := placeOn(s.Axis)
			if along != nil {
				byStep := lineOf(along[run], placeOn("step"), 0)
				place = func(p track.Point) float64 { return byStep.at(float64(p.Step)) }
			}
			if line := lineOf(l[run], place, s.Smooth); len(line) > 0 {
				if raw, lines = line, append(lines, line); s.Smooth > 0 {
					raw = lineOf(l[run], place, 0)
				}
				curves[i].broken = append(curves[i].broken, Window{High: math.MaxFloat64}.marks(raw.within(s.Zoom))...)
			}
		}
		if len(lines) > 1 {
			whole := mean(lines)
			curves[i].Line, curves[i].Apart = whole.within(s.Zoom).thinned(s.Points), len(whole) == 0
		} else if len(lines) == 1 {
			curves[i].Line = lines[0].within(s.Zoom).thinned(s.Points)
			if s.Smooth > 0 && len(raw) > FewPoints {
				curves[i].Raw = raw.within(s.Zoom).thinned(s.Points)
			}
		}
	}
	return curves
}
