package runview

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/caplab/caplab/internal/base/suggest"
	"github.com/caplab/caplab/lib/track"
)

// MaxPoints is how many a curve is thinned to: about two to a pixel of a wide chart.
const MaxPoints = 2000

// Curves are one run's series by metric, or the reason that they are missing.
type Curves struct {
	Series map[string]Series `json:"series,omitempty"`
	Error  string            `json:"error,omitempty"`
}

// A Series is a metric's points, column by column.
type Series struct {
	Step  []int64 `json:"step"`
	Epoch Column  `json:"epoch"`
	Time  Column  `json:"time"`
	Value Column  `json:"value"`
	// Mean and Count are set if the points were thinned. They sum up the finite
	// values since the point before, so that smoothing sees more than the extremes.
	Mean  Column `json:"mean,omitempty"`
	Count []int  `json:"count,omitempty"`
}

// A Column is written to JSON with seven digits, and with NaN and the infinities as strings.
type Column []float64

// MarshalJSON implements [encoding/json.Marshaler].
func (c Column) MarshalJSON() ([]byte, error) {
	cells := make([]string, len(c))
	for i, value := range c {
		if cells[i] = strconv.FormatFloat(value, 'g', 7, 64); !Finite(value) {
			cells[i] = strconv.Quote(cells[i])
		}
	}
	return []byte("[" + strings.Join(cells, ",") + "]"), nil
}

// Finite reports whether value is neither NaN nor infinite.
func Finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// ReadCurves reads the named metrics, or all, and thins each to about limit points.
func ReadCurves(run *track.Run, metrics []string, limit int) Curves {
	if len(metrics) == 0 {
		metrics = slices.Collect(maps.Keys(run.Metrics))
	}
	curves := Curves{Series: map[string]Series{}}
	for _, name := range metrics {
		points, err := run.Metric(name)
		if err != nil {
			return Curves{Error: err.Error()}
		}
		if len(points) > 0 {
			curves.Series[name] = thin(points, limit)
		}
	}
	return curves
}

// ReadAllCurves reads runs' curves, by id. The more runs, the fewer points each
// keeps, so that a file that holds them all stays small.
func ReadAllCurves(runs []*track.Run, metrics []string) map[string]Curves {
	all := map[string]Curves{}
	for _, run := range runs {
		all[run.ID] = ReadCurves(run, metrics, min(max(8*MaxPoints/len(runs), MaxPoints/8), MaxPoints))
	}
	return all
}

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
	if !slices.Contains([]string{"", "step", "epoch", "time"}, axis) {
		return fmt.Errorf("the axis %q should be step, epoch or time", axis)
	}
	if smooth < 0 || smooth >= 1 || math.IsNaN(smooth) {
		return fmt.Errorf("a smoothing of %g should be at least 0 and less than 1", smooth)
	}
	return nil
}

// thin keeps about limit points: the ends, and from each stretch between them
// its lowest, its highest and its first value that is not finite. So no spike
// is lost, as it would be by sampling or averaging.
func thin(points []track.Point, limit int) (s Series) {
	keep := func(p track.Point) {
		s.Step, s.Epoch, s.Time, s.Value = append(s.Step, p.Step), append(s.Epoch, p.Epoch), append(s.Time, p.Elapsed), append(s.Value, p.Value)
	}
	if len(points) <= limit {
		for _, point := range points {
			keep(point)
		}
		return s
	}
	next := 0
	for _, i := range extremes(points, (2*len(points)+limit-1)/limit) {
		sum, count := 0.0, 0
		for ; next <= i; next++ {
			if Finite(points[next].Value) {
				sum, count = sum+points[next].Value, count+1
			}
		}
		keep(points[i])
		s.Mean, s.Count = append(s.Mean, sum/float64(count)), append(s.Count, count)
	}
	return s
}

func extremes(points []track.Point, stretch int) []int {
	kept := []int{0, len(points) - 1}
	for first := 0; first < len(points); first += stretch {
		low, high, broken := -1, -1, -1
		for i := first; i < min(first+stretch, len(points)); i++ {
			switch value := points[i].Value; {
			case !Finite(value) && broken < 0:
				broken = i
			case !Finite(value):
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
	return slices.Compact(kept)
}
