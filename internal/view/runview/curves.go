package runview

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/suggest"
	"github.com/caplab/caplab/internal/view/seeds"
	"github.com/caplab/caplab/lib/track"
)

// MaxPoints is how many a curve is thinned to: about two to a pixel of a wide chart.
const MaxPoints = 2000

// Axes are what a curve can be drawn against.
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
			return fmt.Errorf("none of these runs has logged %q; did you mean %s?", name, suggest.Nearest(name, known))
		}
	}
	if axis != "" && !slices.Contains(Axes, axis) {
		return fmt.Errorf("the axis %q should be step, epoch or time", axis)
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
			return err != nil || slices.ContainsFunc(points, func(p track.Point) bool { return p.Epoch != 0 })
		}) {
			return "step"
		}
	}
	return "epoch"
}

// A Trace is one entry of a legend: a run, or the mean of several seeds.
type Trace struct {
	Label string
	Runs  []*track.Run
	// Group numbers the set of seeds, and Seed a single run within it.
	Group, Seed int
}

// Traces has one for each set of seeds or, with each, for each run.
func Traces(runs []*track.Run, each bool) (traces []Trace) {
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
	logged, faults := Logged{}, map[*track.Run]error{}
	for _, run := range runs {
		if points, err := run.Metric(metric); err != nil {
			faults[run] = err
		} else if len(points) > 0 {
			logged[run] = points
		}
	}
	return logged, faults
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
	// broken are where any of a mean's seeds was not finite.
	broken []Mark
}

// Curves smooths and averages all the logged points, and thins them last.
func (l Logged) Curves(traces []Trace, s Scale) []Curve {
	curves := make([]Curve, len(traces))
	for i, trace := range traces {
		var raw Line
		var lines []Line
		for _, run := range trace.Runs {
			if points := l[run]; points != nil {
				raw, lines = lineOf(points, s.Axis, 0), append(lines, lineOf(points, s.Axis, s.Smooth))
				curves[i].broken = append(curves[i].broken, Window{High: math.MaxFloat64}.marks(raw.within(s.Zoom))...)
			}
		}
		if len(lines) > 1 {
			curves[i].Line = mean(lines).within(s.Zoom).thinned(s.Points)
		} else if len(lines) == 1 {
			curves[i].Line = lines[0].within(s.Zoom).thinned(s.Points)
			if s.Smooth > 0 && len(raw) > FewPoints {
				curves[i].Raw = raw.within(s.Zoom).thinned(s.Points)
			}
		}
	}
	return curves
}
