package runview

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caplab/caplab/lib/track"
)

// bestLogged is the data under which each logged metric's best value stands as a score.
const bestLogged = "best logged"

// ScoresOf returns all that a run can be ranked by: by data, and then by name.
func ScoresOf(run *track.Run) map[string]map[string]float64 {
	scores := map[string]map[string]float64{bestLogged: {}}
	for name, summary := range run.Metrics {
		if !IsSystem(name) && Finite(float64(summary.Best)) {
			scores[bestLogged][name] = float64(summary.Best)
		}
	}
	maps.Copy(scores, run.Scores)
	return scores
}

// CheckScore refuses data or a score that is named, but that no run has.
func CheckScore(runs []*track.Run, data, score string) error {
	sets, scores := map[string]map[string]float64{}, map[string]float64{}
	for _, run := range runs {
		maps.Copy(sets, run.Scores)
		for name, values := range run.Scores {
			if data == "" || data == name {
				maps.Copy(scores, values)
			}
		}
	}
	if _, ok := sets[data]; !ok && data != "" {
		return fmt.Errorf("none of these runs has scores on %q; they have: %s", data, list(sets))
	}
	if _, ok := scores[score]; !ok && score != "" {
		return fmt.Errorf("none of these runs has the score %q; they have: %s", score, list(scores))
	}
	return nil
}

func list[V any](byName map[string]V) string {
	if len(byName) == 0 {
		return "none"
	}
	return strings.Join(slices.Sorted(maps.Keys(byName)), ", ")
}
