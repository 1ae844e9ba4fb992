// Package stored opens the model of a run or a pack, and what that remembers of its images.
// It also says which run an experiment comes to, and writes packs.
package stored

import (
	"cmp"
	"fmt"
	"log/slog"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/run"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

// A Run is a run or a pack that has a model.
type Run struct {
	*track.Run
	// Record has the pretrained weights at their pinned revision, or at the pack's own copy.
	Record run.Record
	Family *model.Family
	log    *slog.Logger
}

// Open reads no weights.
func Open(tracked *track.Run, log *slog.Logger) (r Run, err error) {
	r = Run{Run: tracked, log: log}
	if run.IsImported(tracked) {
		return r, fmt.Errorf("run %s (%s) was imported from a file of captions, so it has no model", r.ID, r.Name)
	}
	if warning := tracked.Unfinished(); warning != "" {
		log.Warn(warning + ", so its weights are those of an early epoch, or of none")
	}
	if _, err := run.Settings(tracked); err != nil {
		return r, err
	}
	if r.Record, err = run.Read(tracked); err != nil {
		return r, err
	}
	if r.Record.Baseline {
		return r, fmt.Errorf("run %s (%s) has scored %s as it is, so it holds no weights of its own", r.ID, r.Name, r.Record.Settings.Model.Name)
	}
	if r.Family, err = model.Named(r.Record.Family); err != nil {
		return r, fmt.Errorf("run %s: %w", r.ID, err)
	}
	r.locate(&r.Record.Settings, r.Record.Encoder)
	r.Record.Settings.Search.FitModel = cmp.Or(packedJudge(r.Dir), r.Record.Settings.Search.FitModel)
	for i, member := range r.Record.Members {
		r.locate(&r.Record.Members[i].Settings, member.Encoder)
	}
	return r, nil
}

func (r Run) locate(settings *experiment.Experiment, pin *spec.Pin) {
	name, revision := r.Family.WeightsSource(settings)
	if dir := packedEncoder(r.Dir, pin); fileio.IsDir(dir) {
		*name, *revision, settings.Model.Adapter = dir, "", "" // the copy has any adapter added in
	} else if pin != nil {
		*revision = pin.Revision
	}
}

// Networks describes the run's networks under settings that may differ from its own.
func (r Run) Networks(settings experiment.Experiment) []spec.Network {
	record := r.Record
	record.Settings = settings
	return Moved(record.Networks(r.ID), r.Record.Settings.Encoder, settings.Encoder)
}

// Moved returns networks, with an encoder that was moved at its new place for all who share it.
func Moved(networks []spec.Network, from, to experiment.Encoder) []spec.Network {
	for i := range networks {
		if own := &networks[i].Settings.Encoder; own.Name == from.Name && to.Name != from.Name {
			own.Name, own.Revision = to.Name, to.Revision
		}
	}
	return networks
}

// Build makes the run's networks over a source that was opened for them, or for others like them, without their weights.
func (r Run) Build(source *model.Source, networks []spec.Network) (*model.Model, error) {
	m, err := source.Build(networks, model.Origin{RunDir: r.Dir})
	if err != nil {
		return nil, err
	}
	return m, m.CheckFeatures(r.log)
}

// Load is [Run.Build] with the code that was trained, and the weights of a checkpoint. An empty one means the best.
func (r Run) Load(source *model.Source, networks []spec.Network, which string) (m *model.Model, checkpoint train.Checkpoint, err error) {
	if m, err = r.Build(source, networks); err != nil {
		return nil, checkpoint, err
	}
	if err := r.checkCode(m); err != nil {
		return nil, checkpoint, err
	}
	checkpoint, err = train.Restore(m.Net, r.Dir, cmp.Or(which, train.Best))
	return m, checkpoint, err
}

// Lineage identifies the weights of one of the run's checkpoints.
func (r Run) Lineage(checkpoint train.Checkpoint) string {
	return fmt.Sprint(r.Fingerprint, "@", checkpoint.Step)
}
