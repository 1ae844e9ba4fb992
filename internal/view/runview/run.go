// Package runview turns tracked runs into what their views draw. Its types are
// the JSON that the scripts of package web take.
package runview

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/caplab/caplab/internal/view/seeds"
	"github.com/caplab/caplab/lib/track"
)

// A Run is what every view knows of a run.
type Run struct {
	Identity
	ID         string                        `json:"id"`
	Status     track.Status                  `json:"status"`
	Tags       []string                      `json:"tags,omitempty"`
	Created    time.Time                     `json:"created"`
	Elapsed    float64                       `json:"elapsed"`
	Settings   map[string]string             `json:"settings"`
	Minimize   []string                      `json:"minimize,omitempty"`
	Metrics    map[string]track.Summary      `json:"metrics,omitempty"`
	Scores     map[string]map[string]float64 `json:"scores,omitempty"`
	Signatures map[string]string             `json:"signatures,omitempty"`
	// Intervals are laid out as Scores are. Only the run's own program knows them.
	Intervals map[string]map[string]Interval `json:"intervals,omitempty"`
}

// An Identity tells a run from the others that it is shown with.
type Identity struct {
	Label      string `json:"label"`
	Group      string `json:"group"`
	GroupLabel string `json:"groupLabel"`
}

// An Interval is a score's uncertainty.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Describe returns a run as views know it.
func Describe(run *track.Run, identity Identity) Run {
	return Run{
		Identity: identity, ID: run.ID, Status: run.Status, Tags: run.Tags, Created: run.Created, Elapsed: run.Elapsed,
		Settings: run.Settings(), Minimize: run.Minimize, Metrics: run.Metrics, Scores: run.Scores, Signatures: run.Signatures,
	}
}

// Identify returns each run's identity among the runs, by id. Seeds that share
// a name are told apart by their seeds, which say more than their ids.
func Identify(runs []*track.Run) map[string]Identity {
	identities := map[string]Identity{}
	for i, label := range track.Labels(runs) {
		identities[runs[i].ID] = Identity{Label: label}
	}
	for _, group := range seeds.Groups(runs) {
		for _, run := range group.Runs {
			label := identities[run.ID].Label
			var config struct{ Seed json.RawMessage }
			if len(group.Runs) > 1 && label != run.Name && json.Unmarshal(run.Config, &config) == nil {
				label = group.Label + " seed " + strings.Trim(string(config.Seed), `"`)
			}
			identities[run.ID] = Identity{label, group.Key, group.Label}
		}
	}
	return identities
}

// DescribeAll describes runs that are shown together.
func DescribeAll(runs []*track.Run) []Run {
	identities := Identify(runs)
	described := make([]Run, len(runs))
	for i, run := range runs {
		described[i] = Describe(run, identities[run.ID])
	}
	return described
}

// Distinct returns the runs that a caller passed, each once, and refuses none at all.
func Distinct(runs []*track.Run) ([]*track.Run, error) {
	if len(runs) == 0 {
		return nil, errors.New("there are no runs to show")
	}
	if slices.Contains(runs, nil) {
		return nil, errors.New("one of the runs to show is nil")
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(runs), func(run *track.Run) bool {
		again := seen[run.ID]
		seen[run.ID] = true
		return again
	}), nil
}
