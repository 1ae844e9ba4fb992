package plain

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAHistogramCountsEveryValueOnce(t *testing.T) {
	require.Equal(t, Bars{"", []string{"3", "4", "5"}, []float64{1, 0, 2}}, Histogram[int]{Values: []int{5, 3, 5}}.bars())
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64Range(-1e300, 1e300), 1, 30).Draw(t, "values")
		bars, total := Histogram[float64]{Values: values}.bars(), 0.0
		for _, count := range bars.Values {
			total += count
		}
		require.LessOrEqual(t, len(bars.Labels), 50)
		require.InDelta(t, len(values), total, 0)
	})
}
