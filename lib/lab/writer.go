package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/rerank"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/run/stored"
	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/score"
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
		case !p.isOf(run):
		case run.Status == track.Running:
			return nil, fmt.Errorf("%w, as run %s; wait for it, or use %s", ErrBusy, run.ID, advice.For("--again", "Lab.TrainAgain"))
		default:
			return run, nil
		}
	}
	return nil, nil
}

// record starts the plan's run or resumes it, has learn write its checkpoints, and scores the best,
// unless another process has finished it meanwhile. frequencies, of the training captions, may be nil.
func (c *call) record(ctx context.Context, p plan, again bool, frequencies *score.Frequencies, learn func(*track.Writer) error) (*track.Run, error) {
	examples, err := c.prepareReranking(ctx, p)
	if err != nil {
		return nil, err
	}
	writer, finished, err := c.openWriter(ctx, p, again)
	if err != nil {
		return nil, err
	} else if finished != nil {
		return c.scoreFinished(ctx, p, finished)
	}
	defer c.showLive(writer.Dir(), p)()
	err = cmp.Or(stored.WriteManifest(writer.Dir(), p.manifest()), p.model.Family.Keep(p.model.Net, writer.Dir()))
	if err == nil && frequencies != nil {
		err = frequencies.Save(filepath.Join(writer.Dir(), model.FrequenciesFile))
	}
	if err == nil && examples != nil {
		err = fileio.WriteParquet(filepath.Join(writer.Dir(), rerank.ExamplesFile), examples)
	}
	if err == nil {
		err = learn(writer)
	}
	if err == nil {
		err = c.scoreNew(ctx, p, writer)
	}
	return c.closeRun(writer, err)
}

// openWriter resumes the plan's run or starts one, under a lock so that two
// processes do not both start it. If it has finished, that run comes in place of a writer.
func (c *call) openWriter(ctx context.Context, p plan, again bool) (writer *track.Writer, finished *track.Run, err error) {
	store := c.Store()
	if err := os.MkdirAll(store.Dir(), 0o755); err != nil {
		return nil, nil, fmt.Errorf("cannot make the runs folder: %w", err)
	}
	lock, err := fileio.Lock(ctx, filepath.Join(store.Dir(), ".lock"))
	if err != nil {
		return nil, nil, err
	}
	defer lock.Close()
	run, err := c.findEarlier(p, again)
	if err != nil || run != nil && run.Status == track.Finished {
		return nil, run, err
	}
	device := p.model.Device
	spec := track.Spec{
		Name: p.Settings.Name, Tags: p.Settings.Tags, Fingerprint: p.fingerprint, DataFingerprint: p.Data,
		Minimize: minimized(p.Settings), Device: device.Kind(),
	}
	if run != nil {
		writer, err = run.Resume(spec.Device)
	} else if spec.Config, spec.Details, err = p.Encode(); err == nil {
		writer, err = store.Create(spec)
	}
	if err == nil {
		where := spec.Device
		if device.Count() > 1 {
			where = fmt.Sprint(device.Count(), " ", where, " devices")
		}
		c.log.Info(fmt.Sprintf("run %s on %s with %s products, in %s", writer.ID(), where, device.Precision(), writer.Dir()))
		c.logTo(writer)
	}
	return writer, nil, err
}

// closeRun ends a run after cause, which may be nil. Only divergence fails it, since
// that would recur: after any other error, such as a full disk, its checkpoints are still good.
func (c *call) closeRun(writer *track.Writer, cause error) (*track.Run, error) {
	status := track.Finished
	switch {
	case errors.Is(cause, train.ErrDiverged):
		status, cause = track.Failed, fmt.Errorf("run %s failed: %w", writer.ID(), cause)
	case errors.Is(cause, context.Canceled):
		status = track.Interrupted
		c.log.Info(fmt.Sprintf("run %s is saved; train the same experiment again to resume it", writer.ID()))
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
	case l.sweeping || len(p.Members) > 0:
		return func() {}
	case p.Settings.SelfCritical.Epochs > 0:
		return chart.Live(runDir, "train/reward", "val/cider")
	}
	return chart.Live(runDir, "train/loss", "val/loss", "val/cider")
}
