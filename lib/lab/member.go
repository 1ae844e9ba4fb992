package lab

import (
	"fmt"

	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
)

// A member is one trained network, apart from its weights. It is all that an
// ensemble keeps of each of its runs.
type member struct {
	Run      string                `json:"run"`
	Settings experiment.Experiment `json:"settings"`
	Encoder  *encoder.Pin          `json:"encoder,omitempty"`
	Features encoder.Shape         `json:"features"`
	Code     string                `json:"code,omitempty"`
}

// member describes the run as one network.
func (s stored) member() member {
	return member{s.run.ID, s.settings, s.details.Encoder, s.details.Features, s.details.Code}
}

// trained describes each of the run's networks.
func (s stored) trained() []member {
	if len(s.members) == 0 {
		return []member{s.member()}
	}
	return s.members
}

// checkPin makes sure that an encoder is the one that the network was trained with.
func (m member) checkPin(given encoder.Pin) error {
	if given.SHA256 != m.Encoder.SHA256 || given.Preprocessing != m.Encoder.Preprocessing {
		return fmt.Errorf("%s does not have the weights and preprocessing of %s, with which run %s was trained", given.Name, m.Encoder.Name, m.Run)
	}
	return nil
}

// checkFeatures makes sure that each network gets features like those that it was trained on.
func (m *model) checkFeatures(features source, networks []member) error {
	for i, network := range networks {
		trained, given := network.Encoder, features.readings()[i].pin()
		if trained != nil && given != nil {
			if err := network.checkPin(*given); err != nil {
				return err
			}
		}
		switch shape := m.parts[i].Sizes.Features; {
		case trained == nil && given != nil && network.Features.Cells > 0:
			return fmt.Errorf("run %s was trained on a precomputed grid, which caplab cannot make for other images", network.Run)
		case shape != network.Features:
			return fmt.Errorf("run %s was trained on features of shape %+v, and these are %+v", network.Run, network.Features, shape)
		case trained == nil && given != nil:
			m.say("warning: run %s was trained on precomputed features; this is right only if %s made them", network.Run, given.Name)
		}
	}
	return nil
}
