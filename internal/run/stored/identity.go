package stored

import (
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/run"
)

// An Identity is equal for runs that would come to the same weights. Its digest is their fingerprint.
type Identity struct {
	Version                                       int
	Settings, Data, Graph, Weights, Preprocessing string
	// Parent identifies the weights that the run starts from.
	Parent string `json:",omitempty"`
	// A built-in model is known by Model, its name and version, so that its code can
	// be rewritten. A user's own is known by the Graph of its loss and by its search Step.
	Step  string `json:",omitempty"`
	Model string `json:",omitempty"`
	// Objective covers a loss or a deciding metric of the user's own.
	Objective string `json:",omitempty"`
}

func identityOf(r run.Record, parent string) (id Identity, err error) {
	id = Identity{Version: spec.ResultsVersion, Data: r.Data, Parent: parent, Model: r.Model, Objective: r.Objective}
	if r.Encoder != nil {
		id.Weights, id.Preprocessing = r.Encoder.SHA256, r.Encoder.Preprocessing
	}
	id.Settings, err = r.Settings.Digest()
	return id, err
}

// Identify returns the identity of a run with this record, whose model is one network.
func Identify(r run.Record, m *model.Model, parent string) (Identity, error) {
	id, err := identityOf(r, parent)
	if err == nil && id.Model == "" {
		id.Graph, id.Step, err = m.Graphs()
	}
	return id, err
}
