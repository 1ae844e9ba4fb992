package results

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// The figures are from scipy.stats.ttest_ind, in SciPy 1.17.1.
func TestWelchAgreesWithSciPy(t *testing.T) {
	base := []float64{0.60, 0.62, 0.61}
	d := welch(base, []float64{0.66, 0.70, 0.65, 0.69})
	require.InDeltaSlice(t, []float64{0.065, 0.006908764110, 0.029035534450, 0.100964465550}, []float64{d.Delta, d.P, d.Interval.Low, d.Interval.High}, 1e-9)
	d = welch(base, []float64{0.66})
	require.InDeltaSlice(t, []float64{0.05, 0.049413624213, 0.000317245765, 0.099682754235}, []float64{d.Delta, d.P, d.Interval.Low, d.Interval.High}, 1e-9)
}

func TestWelchIsSymmetricAndNeverNaN(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		score := rapid.SampledFrom([]float64{0, 1e-90, 1e-14, 0.1, 0.5, 0.7, 9})
		a, b := rapid.SliceOfN(score, 2, 5).Draw(t, "a"), rapid.SliceOfN(score, 1, 5).Draw(t, "b")
		forth, back := welch(a, b), welch(b, a)
		require.InDelta(t, 0.5, forth.P, 0.5)
		require.InDelta(t, forth.P, back.P, 1e-9)
		require.InDelta(t, forth.Interval.Low, -back.Interval.High, 1e-9)
	})
}
