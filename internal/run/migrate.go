package run

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

// migrate works out what a run of format 1 may not have recorded. What needs its data or its model is in package stored.
func (r *Record) migrate(tracked *track.Run) {
	r.ExactTwins = !gjson.GetBytes(tracked.Config, "data.twins").Exists()
	r.Family = cmp.Or(r.Family, familyOf(r.Settings))
	for i, member := range r.Members {
		r.Members[i].Family = cmp.Or(member.Family, familyOf(member.Settings))
	}
	if decoder := r.Settings.Decoder; r.Model == "" && r.Members == nil && decoder != nil && !r.Settings.HasOwnDecoder() {
		r.Model = decoder.Name() + "@1"
	}
}

// familyOf knows the two families that a run may have without naming it.
func familyOf(e experiment.Experiment) string {
	switch {
	case e.Model.Name != "":
		return "smolvlm"
	case e.Decoder != nil && e.Encoder.Name != "":
		return "scratch"
	}
	return ""
}

// Migrate gives an evaluation of the run in runDir its overrides, if it has not recorded them.
func (s *Source) Migrate(runDir string) {
	if s.Overrides != nil {
		return
	}
	if tracked, err := track.ReadRun(runDir); err == nil { // a damaged run is named where it is opened
		if r, err := Read(tracked); err == nil && r.Family != "" {
			s.Overrides = r.Overrides(*s, tracked.Status)
		}
	}
}
