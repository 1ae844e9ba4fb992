package run

import (
	"fmt"
	"slices"

	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

// A Source is the model, search and data behind an evaluation.
type Source struct {
	Run    string            `json:"run"`
	Split  string            `json:"split"`
	Epoch  int               `json:"epoch"`
	Step   int               `json:"step"`
	Search experiment.Search `json:"search"`
	// Model is all that the captions depend on, and Score has the protocol and metrics. Either is nil where it is not known.
	Model *spec.Key         `json:"model,omitempty"`
	Score *experiment.Score `json:"score,omitempty"`
	// Data is where the images and references were, if they are not the run's own.
	Data string `json:"data,omitempty"`
	// Overrides are all that keeps it from being the run's own, such as "search.beam=1".
	Overrides []string `json:"overrides,omitzero"`
	// TrainedOn counts the split's images that were left out, since the model had learned from them.
	TrainedOn int `json:"trained_on,omitempty"`
	// Decoding is equal for evaluations whose captions must be the same, and
	// Scoring for those whose scores must be too.
	Decoding string `json:"decoding"`
	Scoring  string `json:"scoring"`
}

// Apply returns settings with the prompt, search and scoring that the evaluation had.
func (s Source) Apply(settings experiment.Experiment) experiment.Experiment {
	settings.Search = s.Search
	if s.Model != nil {
		settings.Model.Prompt = s.Model.Prompt
	}
	if s.Score != nil {
		settings.Score.Protocol, settings.Score.Metrics = s.Score.Protocol, s.Score.Metrics
	}
	return settings
}

// Overrides says in what an evaluation's data, checkpoint and settings differ from the run's own. It is never nil.
func (r Record) Overrides(s Source, status track.Status) []string {
	overrides := []string{}
	if s.Data != "" {
		overrides = append(overrides, "the images or references in "+s.Data)
	}
	if s.Epoch != r.BestEpoch || status != track.Finished {
		overrides = append(overrides, fmt.Sprint("the checkpoint of epoch ", s.Epoch))
	}
	used := s.Apply(r.Settings)
	ownMetrics, _ := r.Settings.Score.Selected() // a stored set was valid
	if metrics, _ := used.Score.Selected(); slices.Equal(metrics, ownMetrics) {
		used.Score.Metrics = r.Settings.Score.Metrics // two spellings of one set are equal
	}
	return append(overrides, used.Overrides(r.Settings)...)
}

// DiffersInPrecision reports whether other is unlike this evaluation, which is one of a run's own. One that
// did not record its precision cannot stand in for another of its split, and says nothing of any other split.
func (s Source) DiffersInPrecision(other Source) bool {
	if s.Model == nil {
		return s.Split == other.Split
	}
	return s.Model.Precision != other.Model.Precision
}
