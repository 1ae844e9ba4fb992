package track

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/query"
)

// A Difference is a setting on which runs disagree.
type Difference struct {
	// Key is the setting's dotted path in [Run.Config].
	Key string `json:"key"`
	// Values has one for each run, which is empty if the run lacks the setting.
	Values []string `json:"values"`
}

// Differences returns the [Run.Settings] that are not the same in all of the runs, by key.
func Differences(runs []*Run) (differences []Difference) {
	values := map[string][]string{}
	for i, run := range runs {
		for key, value := range run.Settings() {
			if values[key] == nil {
				values[key] = make([]string, len(runs))
			}
			values[key][i] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		// A setting that is newer than some of the runs is no difference while it is at zero.
		distinct := slices.Compact(slices.Sorted(slices.Values(values[key])))
		if unset := len(distinct) == 2 && distinct[0] == "" && slices.Contains([]string{"0", "false", "[]"}, distinct[1]); len(distinct) > 1 && !unset {
			differences = append(differences, Difference{key, values[key]})
		}
	}
	return differences
}

// Settings returns [Run.Config] as text, by dotted path. The settings "name"
// and "tags" are left out, as a run has those itself.
func (r *Run) Settings() map[string]string {
	settings := map[string]string{}
	for key, value := range query.Flatten(r.Config) {
		if text, ok := value.(string); ok {
			settings[key] = text
		} else {
			encoded, _ := json.Marshal(value) // it was just decoded
			settings[key] = string(encoded)
		}
	}
	delete(settings, "name")
	delete(settings, "tags")
	return settings
}

// Labels returns each run's name, followed by its id where the name alone
// would not tell it from the others.
func Labels(runs []*Run) []string {
	uses := map[string]int{"": 2}
	for _, run := range runs {
		uses[run.Name]++
	}
	labels := make([]string, len(runs))
	for i, run := range runs {
		if labels[i] = run.Name; uses[run.Name] > 1 {
			labels[i] = strings.TrimSpace(run.Name + " " + run.ID)
		}
	}
	return labels
}
