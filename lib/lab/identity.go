package lab

import (
	"fmt"

	"github.com/caplab/caplab/internal/model/search"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

// resultsVersion is part of every fingerprint and evaluation key. Raise it when
// a fix changes results, so that old ones are not handed back as current.
const resultsVersion = 2

// An identity is equal for runs that would come to the same weights. Its digest is their fingerprint.
type identity struct {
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

func newIdentity(settings experiment.Experiment, pin *vision.Pin, data, parent string) (id identity, err error) {
	id = identity{Version: resultsVersion, Data: data, Parent: parent}
	if pin != nil {
		id.Weights, id.Preprocessing = pin.SHA256, pin.Preprocessing
	}
	id.Settings, err = settings.Digest()
	return id, err
}

// identify returns the identity of a run of the model, which is one network.
func (m *model) identify(features featureSource, data, parent string) (identity, error) {
	settings := m.networks[0].Settings
	id, err := newIdentity(settings, features.inputs()[0].pin(), data, parent)
	if err != nil {
		return id, err
	}
	if id.Model = settings.BuiltInVersion(); id.Model != "" {
		return id, nil
	}
	rows, err := features.blank()
	if err != nil {
		return id, err
	}
	if id.Graph, err = train.Digest(m.device, m.net, rows); err != nil {
		return id, err
	}
	id.Step, err = search.Digest(m.device, m.net, rows)
	return id, err
}

// lineage identifies the weights of a run's checkpoint.
func lineage(run *track.Run, checkpoint train.Checkpoint) string {
	return fmt.Sprint(run.Fingerprint, "@", checkpoint.Step)
}
