package runview

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/caplab/caplab/lib/track"
)

// curveOf returns the curve of seeds that logged these values, one at each step.
func curveOf(s Scale, seeds ...[]float64) Curve {
	logged, trace := Logged{}, Trace{}
	for _, values := range seeds {
		run := &track.Run{}
		trace.Runs = append(trace.Runs, run)
		for i, value := range values {
			logged[run] = append(logged[run], track.Point{Step: int64(i), Value: value})
		}
	}
	return logged.Curves([]Trace{trace}, s, nil)[0]
}

func heights(line Line) (ys []float64) {
	for _, p := range line {
		ys = append(ys, p.Y)
	}
	return ys
}

func TestThinningKeepsASpikeInAMillionPoints(t *testing.T) {
	values := make([]float64, 1_000_000)
	for i := range values {
		values[i] = math.Sin(float64(i))
	}
	values[123_457], values[123_458], values[700_001] = 50, math.NaN(), -50
	curve := curveOf(Scale{Points: MaxPoints}, values)
	require.Less(t, len(curve.Line), MaxPoints+10)
	require.Subset(t, curve.Line, Line{{X: 0}, {X: 123_457, Y: 50}, {X: 700_001, Y: -50}, {X: 999_999, Y: values[999_999]}})
	require.Equal(t, []Mark{{123_458, "NaN"}}, WindowOf(nil, false).Marks(curve))
}

func TestAThinnedCurveIsPartOfTheWholeOneAndKeepsItsRange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seeds := rapid.SliceOfN(rapid.SliceOfN(rapid.Float64Range(-100, 100), 21, 300), 1, 3).Draw(t, "seeds")
		smooth := rapid.Float64Range(0, 0.999).Draw(t, "smooth")
		whole, thin := curveOf(Scale{Smooth: smooth, Points: 300}, seeds...).Line, curveOf(Scale{Smooth: smooth, Points: 20}, seeds...).Line
		require.LessOrEqual(t, len(thin), 22)
		require.Subset(t, whole, thin)
		require.Equal(t, slices.Min(heights(whole)), slices.Min(heights(thin)))
		require.Equal(t, slices.Max(heights(whole)), slices.Max(heights(thin)))
		require.Equal(t, whole[4:16], curveOf(Scale{Smooth: smooth, Points: 20, Zoom: Range{4.5, 14.5}}, seeds...).Line, "zooming brings back what was left out")
	})
}

func TestSmoothingIsNotPulledTowardZero(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64Range(5, 6), FewPoints+1, 300).Draw(t, "values")
		line := curveOf(Scale{Smooth: rapid.Float64Range(0, 0.999).Draw(t, "smooth"), Points: 100}, values).Line
		require.InDelta(t, values[0], line[0].Y, 1e-9)
		for _, point := range line {
			require.InDelta(t, 5.5, point.Y, 0.5+1e-9)
		}
	})
}

func TestAFewPointsAreNotSmoothed(t *testing.T) {
	require.Equal(t, Curve{Line: Line{{X: 0, Y: 9}, {X: 1, Y: 1}}}, curveOf(Scale{Smooth: 0.9, Points: MaxPoints}, []float64{9, 1}))
}

func TestAMeanCoversOnlyWhatAllItsLinesDo(t *testing.T) {
	short, long := Line{{X: 0, Y: 0}, {X: 2, Y: 4}}, Line{{X: 1, Y: 4}, {X: 3, Y: 4}}
	require.Equal(t, Line{{1, 3, math.Sqrt2, 2, 2, 4}, {2, 4, 0, 2, 4, 4}}, mean([]Line{short, long}))
	require.Empty(t, mean([]Line{short, {{X: 5, Y: 1}}}))
	require.True(t, math.IsNaN(curveOf(Scale{Points: 9}, []float64{1, math.Inf(1), 1}, []float64{2, 2, 2}).Line[1].Y), "and is not that of the others where one is broken")
}

func TestAMeanAndItsBandStayAmongTheirRunsOnEveryAxis(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		logged, along, trace := Logged{}, Logged{}, Trace{}
		for range rapid.IntRange(2, 8).Draw(t, "runs") {
			run, p := &track.Run{}, track.Point{}
			trace.Runs = append(trace.Runs, run)
			for _, value := range rapid.SliceOfN(rapid.Float64Range(-9, 9), 2, 60).Draw(t, "values") {
				gap := rapid.Float64Range(0.1, 3).Draw(t, "gap")
				p.Step, p.Epoch, p.Elapsed, p.Value = p.Step+1+int64(gap), p.Epoch+1/gap, p.Elapsed+gap, value
				logged[run], along[run] = append(logged[run], p), append(along[run], track.Point{Step: p.Step, Value: p.Elapsed * gap})
			}
		}
		s := Scale{Axis: rapid.SampledFrom(append(Axes, "other")).Draw(t, "axis"), Smooth: rapid.SampledFrom([]float64{0, 0.9}).Draw(t, "smooth"), Points: MaxPoints}
		if s.Axis != "other" {
			along = nil
		}
		var each []Line
		for _, run := range trace.Runs {
			each = append(each, logged.Curves([]Trace{{Runs: []*track.Run{run}}}, s, along)[0].Line)
		}
		for _, p := range logged.Curves([]Trace{trace}, s, along)[0].Line {
			var values []float64
			for _, line := range each {
				values = append(values, line.at(p.X)) // which is NaN outside the line
			}
			low, high := WindowOf(nil, false).Band(p)
			require.True(t, slices.Min(values) <= low && low <= p.Y && p.Y <= high && high <= slices.Max(values), "%v among %v", p, values)
		}
	})
}

func TestOnlyADivergedRunIsLeftOffTheScale(t *testing.T) {
	curve := func(values ...float64) Curve { return curveOf(Scale{Points: MaxPoints}, values) }
	good, diverged, large := curve(4, 3, 2), curve(4.1, 90, 6e17), curve(4000, 3000, 2000)
	window := WindowOf([]Curve{good, diverged}, false)
	require.Equal(t, Window{High: 8}, window)
	require.Equal(t, []Mark{{1, "off the scale"}}, window.Marks(diverged))
	require.True(t, WindowOf([]Curve{good, diverged}, true).Shows(6e17), "a log scale has room")
	require.True(t, WindowOf([]Curve{diverged}, false).Shows(6e17), "alone, it hides nothing")
	require.True(t, WindowOf([]Curve{good, large}, false).Shows(4000), "it was never among the others")
}

func TestRunsAreLabelledByWhatDiffers(t *testing.T) {
	for want, runs := range map[string][][2]string{
		"[a b]":                          {{"a", `"width": 1`}, {"b", `"width": 2`}},
		"[rate=1 rate=2]":                {{"s,rate=1,width=8", `"rate": 1`}, {"s,rate=2,width=8", `"rate": 2`}},
		"[s s, rate=2]":                  {{"s", `"rate": 1`}, {"s,rate=2", `"rate": 2`}},
		"[a width=1 a width=2]":          {{"a", `"decoder": {"width": 1}`}, {"a", `"decoder": {"width": 2}`}},
		"[a seed 1 a seed 2 b, or else]": {{"a", `"seed": 1`}, {"a", `"seed": 2`}, {"b, or else", `"seed": 1, "width": 2`}},
		"[a id0 a id1]":                  {{"a", `"seed": 1`}, {"a", `"seed": 1`}},
	} {
		var all []*track.Run
		for i, run := range runs {
			all = append(all, &track.Run{ID: fmt.Sprint("id", i), Name: run[0], Config: []byte("{" + run[1] + "}")})
		}
		var labels []string
		for _, run := range DescribeAll(all) {
			labels = append(labels, run.Label)
		}
		require.Equal(t, want, fmt.Sprint(labels))
	}
}
