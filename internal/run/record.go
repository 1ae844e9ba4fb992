// Package run is the record of a captioning run: what it keeps in run.json beside what
// package track does. [Read] is the one place that opens it, and brings a stored one up to date.
// It does not link GoMLX; package stored loads a run's model.
package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/caplab/caplab/internal/base/records"

	"github.com/tidwall/gjson"

	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

// A Record is a run's settings and its [track.Run.Details].
type Record struct {
	// Settings and Family are zero for another program's run, and Family for an import.
	Settings experiment.Experiment `json:"-"`
	Family   string                `json:"family,omitempty"`
	// Encoder is absent for a run on precomputed features.
	Encoder    *spec.Pin  `json:"encoder,omitempty"`
	Features   spec.Shape `json:"features,omitzero"`
	Data       string     `json:"data,omitempty"`
	Parameters int        `json:"parameters,omitempty"`
	BestEpoch  int        `json:"best_epoch,omitempty"`
	// Model is a built-in model's name and version, and Code a digest of a user's own decoder.
	Model string `json:"model,omitempty"`
	Code  string `json:"code,omitempty"`
	// Objective is a digest of a user's own loss and deciding metric.
	Objective string `json:"objective,omitempty"`
	// Adapter is a digest of the PEFT folder that the run started from.
	Adapter string `json:"adapter,omitempty"`
	// Baseline says that the run has scored a model as it is, and so holds no weights.
	Baseline bool `json:"baseline,omitempty"`
	// Read says which files and fields the data came from.
	Read []Reading `json:"read,omitempty"`
	// Drafts counts, by the model that wrote them, the drafts among the run's captions.
	Drafts map[string]int `json:"drafts,omitempty"`
	// Parents are the run that this one started from, or an ensemble's runs.
	Parents []string       `json:"parents,omitempty"`
	Members []spec.Network `json:"members,omitempty"`
	// Evaluations has, for each split, the key of the run's own. In a copy
	// that is Picked, it has that of the one evaluation which the copy shows.
	Evaluations map[string]string `json:"evaluations,omitempty"`
	Picked      bool              `json:"picked,omitempty"`
	// ExactTwins says that the run's splits keep only exact copies together, though its settings do not say so.
	ExactTwins bool `json:"-"`
}

// A Reading is how one of a data set's files was read.
type Reading struct {
	File   string         `json:"file"`
	Format string         `json:"format"`
	Fields records.Fields `json:"fields,omitzero"`
}

// Read returns the record of any run.
func Read(tracked *track.Run) (r Record, err error) {
	if tracked.Details != nil {
		if err := json.Unmarshal(tracked.Details, &r); err != nil {
			return r, fmt.Errorf("run %s: %w", tracked.ID, err)
		}
	}
	if settings, err := Settings(tracked); err == nil {
		r.Settings = settings
		r.migrate(tracked)
	}
	return r, nil
}

// Settings returns the experiment that a run was trained from.
func Settings(tracked *track.Run) (e experiment.Experiment, err error) {
	if tracked.Config != nil {
		err = json.Unmarshal(tracked.Config, &e)
	}
	if err != nil {
		return e, fmt.Errorf("run %s: %w", tracked.ID, err)
	}
	if e.Score.Protocol == "" {
		return e, fmt.Errorf("run %s (%s) is not a captioning run", tracked.ID, tracked.Name)
	}
	return e, nil
}

// IsImported reports whether a run is captions from elsewhere, which have no seed, no model and no training time.
func IsImported(tracked *track.Run) bool {
	return gjson.GetBytes(tracked.Config, "imported.file").Exists()
}

// Encode returns the record as [track.Run.Config] and [track.Run.Details].
func (r Record) Encode() (config, details json.RawMessage, err error) {
	config, configErr := json.Marshal(r.Settings)
	details, detailsErr := json.Marshal(r)
	return config, details, errors.Join(configErr, detailsErr)
}

// Amend changes a finished run and its record on disk, but for its settings.
func Amend(tracked *track.Run, change func(*track.Run, *Record)) error {
	return tracked.Amend(func(fresh *track.Run) error {
		r, err := Read(fresh)
		if err == nil {
			change(fresh, &r)
			fresh.Details, err = json.Marshal(r)
		}
		return err
	})
}

// Networks describes the networks of the run with this id.
func (r Record) Networks(id string) []spec.Network {
	if len(r.Members) > 0 {
		return slices.Clone(r.Members)
	}
	return []spec.Network{{Run: id, Family: r.Family, Settings: r.Settings, Encoder: r.Encoder, Features: r.Features, Code: r.Code}}
}
