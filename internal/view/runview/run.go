// Package runview turns tracked runs into what their views draw. Its types are
// the JSON that the scripts of package web take.
package runview

import (
	"errors"
	"slices"
	"time"

	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// A Run is what every view knows of a run.
type Run struct {
	Identity
	ID         string                        `json:"id"`
	Name       string                        `json:"name"`
	Status     track.Status                  `json:"status"`
	Tags       []string                      `json:"tags,omitempty"`
	Note       string                        `json:"note,omitempty"`
	Created    time.Time                     `json:"created"`
	Elapsed    float64                       `json:"elapsed"`
	Settings   map[string]string             `json:"settings"`
	Minimize   []string                      `json:"minimize,omitempty"`
	Metrics    map[string]track.Summary      `json:"metrics,omitempty"`
	Scores     map[string]map[string]float64 `json:"scores,omitempty"`
	Signatures map[string]string             `json:"signatures,omitempty"`
	// Terms are what the signatures ask of scores that stand side by side.
	Terms map[string][]score.Term `json:"terms,omitempty"`
	// Intervals are laid out as Scores are. Only the run's own program knows them.
	Intervals map[string]map[string]Interval `json:"intervals,omitempty"`
}

// An Interval is a score's uncertainty.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Describe returns a run as views know it.
func Describe(run *track.Run, identity Identity) Run {
	terms := map[string][]score.Term{}
	for data, signature := range run.Signatures {
		terms[data] = score.Terms(signature)
	}
	return Run{
		Note: run.Note, Terms: terms,
		Identity: identity, ID: run.ID, Name: run.Name, Status: run.Status, Tags: run.Tags, Created: run.Created, Elapsed: run.Elapsed,
		Settings: run.Settings(), Minimize: run.Minimize, Metrics: run.Metrics, Scores: ScoresOf(run), Signatures: run.Signatures,
	}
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
