package runview

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/caplab/caplab/lib/track"
)

func pointsOf(values []float64) []track.Point {
	points := make([]track.Point, len(values))
	for i, value := range values {
		points[i] = track.Point{Step: int64(i), Value: value}
	}
	return points
}

func TestThinningKeepsASpikeInAMillionPoints(t *testing.T) {
	values := make([]float64, 1_000_000)
	for i := range values {
		values[i] = math.Sin(float64(i))
	}
	values[123_457], values[123_458], values[700_001] = 50, math.NaN(), -50
	s := thin(pointsOf(values), MaxPoints)
	require.Less(t, len(s.Step), MaxPoints+10)
	require.Subset(t, s.Step, []int64{0, 123_457, 123_458, 700_001, 999_999})
}

func TestThinningKeepsTheRangeAndTheSum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64Range(-100, 100), 21, 300).Draw(t, "values")
		s := thin(pointsOf(values), 20)
		require.LessOrEqual(t, len(s.Step), 22)
		require.True(t, slices.IsSorted(s.Step))
		require.Equal(t, []float64{slices.Min(values), slices.Max(values)}, []float64{slices.Min(s.Value), slices.Max(s.Value)})
		var want, got float64
		for _, value := range values {
			want += value
		}
		for i, mean := range s.Mean {
			got += mean * float64(s.Count[i])
		}
		require.InDelta(t, want, got, 1e-6)
	})
}

func TestSmoothingIsNotPulledTowardZero(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64Range(5, 6), fewPoints+1, 300).Draw(t, "values")
		line := thin(pointsOf(values), 100).Line("step", rapid.Float64Range(0, 0.999).Draw(t, "smooth"))
		require.InDelta(t, values[0], line[0].Y, 1e-9)
		for _, point := range line {
			require.InDelta(t, 5.5, point.Y, 0.5+1e-9)
		}
	})
}

func TestSmoothingSeesThePointsThatThinningDropped(t *testing.T) {
	values := make([]float64, 100_000)
	for i := 0; i < len(values); i += 10 {
		values[i] = 10 // the extremes average 5, and the values 1
	}
	line := thin(pointsOf(values), MaxPoints).Line("step", 0.99)
	require.InDelta(t, 1, line[len(line)-1].Y, 0.1)
}

func TestAFewPointsAreNotSmoothed(t *testing.T) {
	require.Equal(t, Line{{X: 0, Y: 9}, {X: 1, Y: 1}}, thin(pointsOf([]float64{9, 1}), MaxPoints).Line("step", 0.9))
}

func TestAMeanUsesTheLinesThatReachEachPlace(t *testing.T) {
	short, long := Line{{X: 0, Y: 0}, {X: 2, Y: 4}}, Line{{X: 1, Y: 4}, {X: 3, Y: 4}}
	require.Equal(t, Line{{0, 0, 0}, {1, 3, math.Sqrt2}, {2, 4, 0}, {3, 4, 0}}, Mean([]Line{short, long}))
}

func TestAColumnHoldsAnyNumber(t *testing.T) {
	encoded, err := json.Marshal(Column{0, 1.0 / 3, 1e300, math.NaN(), math.Inf(1), math.Inf(-1)})
	require.NoError(t, err)
	require.JSONEq(t, `[0, 0.3333333, 1e300, "NaN", "+Inf", "-Inf"]`, string(encoded))
}
