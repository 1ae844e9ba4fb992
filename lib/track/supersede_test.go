package track

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAResumeDropsOnlyWorkThatIsDoneAgain(t *testing.T) {
	type at struct{ step, epoch int64 }
	steps := func(numbers ...int64) (all []at) {
		for _, step := range numbers {
			all = append(all, at{step, 0})
		}
		return all
	}
	// The first attempt's points have the values 10, 11, … and the second's 20, 21, …
	for name, c := range map[string]struct {
		first, second []at
		want          []float64
	}{
		"always at step 0":             {steps(0, 0, 0), steps(0, 0), []float64{10, 11, 12, 20, 21}},
		"always at step 1":             {steps(1, 1), steps(1), []float64{10, 11, 20}},
		"once an attempt, at step 0":   {steps(0), steps(0), []float64{10, 20}},
		"step 0, and then onward":      {steps(0, 1, 2), steps(0, 3), []float64{10, 11, 12, 20, 21}},
		"step 0, and then a step back": {steps(0, 1, 2), steps(0, 2), []float64{10, 11, 20, 21}},
		"step 0 only on a resume":      {steps(1, 2), steps(0, 3), []float64{10, 11, 20, 21}},
		"all over again":               {steps(0, 1, 2), steps(0, 1), []float64{20, 21}},
		"all over again from 1":        {steps(1, 2, 3), steps(1), []float64{20}},
		"by epoch alone":               {[]at{{0, 1}, {0, 2}, {0, 3}}, []at{{0, 3}}, []float64{10, 11, 20}},
		"steps within each epoch":      {[]at{{0, 0}, {1, 0}, {0, 1}}, []at{{0, 1}, {1, 1}}, []float64{10, 11, 20, 21}},
	} {
		for _, flushEach := range []bool{false, true} {
			w := create(t, Open(t.TempDir()), name)
			for i, p := range c.first {
				w.Log("a", p.step, float64(p.epoch), float64(10+i))
			}
			w = must(finish(t, w, Interrupted).Resume(""))
			for i, p := range c.second {
				if w.Log("a", p.step, float64(p.epoch), float64(20+i)); flushEach {
					must(w.Sync())
				}
			}
			require.Equal(t, c.want, values(t, finish(t, w, Finished).Dir), name)
		}
	}
}
