package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

// ErrBusy is why [Lab.Train] refuses an experiment that has a live run.
var ErrBusy = errors.New("another process is training this experiment")

// findEarlier returns the plan's latest run that has not failed. It is nil if
// there is none, or if the run is to be made again.
func (l Lab) findEarlier(p plan, again bool) (*track.Run, error) {
	if again {
		return nil, nil
	}
	runs, _ := l.Store().List() // a damaged run is one that cannot be reused
	for _, run := range slices.Backward(runs) {
		switch {
		case run.Status == track.Failed || run.Fingerprint != p.fingerprint && !p.wasReleasedAs(run):
		case run.Status == track.Running:
			return nil, fmt.Errorf("%w, as run %s; wait for it, or use %s", ErrBusy, run.ID, advice.For("--again", "Lab.TrainAgain"))
		default:
			return run, nil
		}
	}
	return nil, nil
}

// openWriter resumes the plan's run or starts one, under a lock so that two
// processes do not both start it. If it has finished, that run comes in place of a writer.
func (l Lab) openWriter(ctx context.Context, p plan, again bool, log *logger) (writer *track.Writer, finished *track.Run, err error) {
	store := l.Store()
	if err := os.MkdirAll(store.Dir(), 0o755); err != nil {
		return nil, nil, fmt.Errorf("cannot make the runs folder: %w", err)
	}
	lock, err := fileio.Lock(ctx, filepath.Join(store.Dir(), ".lock"))
	if err != nil {
		return nil, nil, err
	}
	defer lock.Close()
	run, err := l.findEarlier(p, again)
	if err != nil || run != nil && run.Status == track.Finished {
		return nil, run, err
	}
	device := p.model.device
	spec := track.Spec{
		Name: p.settings.Name, Tags: p.settings.Tags, Fingerprint: p.fingerprint, DataFingerprint: p.details.Data,
		Minimize: minimized(p.settings), Device: device.Kind(),
	}
	if run != nil {
		writer, err = run.Resume(spec.Device)
	} else if spec.Config, spec.Details, err = marshal(p.settings, p.details); err == nil {
		writer, err = store.Create(spec)
	}
	if err == nil {
		where := spec.Device
		if device.Count() > 1 {
			where = fmt.Sprint(device.Count(), " ", where, " devices")
		}
		log.say("run %s on %s with %s products, in %s", writer.ID(), where, device.Precision(), writer.Dir())
		log.attach(writer)
	}
	return writer, nil, err
}

func marshal(settings experiment.Experiment, d details) (config, details json.RawMessage, err error) {
	config, configErr := json.Marshal(settings)
	details, detailsErr := json.Marshal(d)
	return config, details, errors.Join(configErr, detailsErr)
}

// closeRun ends a run after cause, which may be nil. Only divergence fails it, since
// that would recur: after any other error, such as a full disk, its checkpoints are still good.
func closeRun(writer *track.Writer, cause error, log *logger) (*track.Run, error) {
	status := track.Finished
	switch {
	case errors.Is(cause, train.ErrDiverged):
		status, cause = track.Failed, fmt.Errorf("run %s failed: %w", writer.ID(), cause)
	case errors.Is(cause, context.Canceled):
		status = track.Interrupted
		log.say("run %s is saved; train the same experiment again to resume it", writer.ID())
	case cause != nil:
		status, cause = track.Interrupted, fmt.Errorf("run %s stopped: %w", writer.ID(), cause)
	}
	if cause != nil {
		writer.Print(cause.Error())
	}
	run, err := writer.Close(status, cause)
	return run, errors.Join(cause, err)
}

// showLive charts a run in a notebook, until it is stopped.
func (l Lab) showLive(runDir string, p plan) (stop func()) {
	switch {
	case l.sweeping || len(p.details.Members) > 0:
		return func() {}
	case p.settings.SelfCritical.Epochs > 0:
		return chart.Live(runDir, "train/reward", "val/cider")
	}
	return chart.Live(runDir, "train/loss", "val/loss", "val/cider")
}
