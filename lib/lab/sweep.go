package lab

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/base/texttable"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

// Sweep trains the variants of e that sweep describes, and returns their runs
// in the order of [experiment.Sweep.Trials], each with the sweep's tag.
//
// As with [Lab.Train], a finished trial is not trained again and an interrupted
// one resumes. A trial that another process is training is left to it, and
// waited for at the end. One that diverges is returned as [track.Failed], and
// is not tried again while its run is kept; that is an error only if all do.
// Any other error ends the sweep, and comes with the runs so far.
func (l Lab) Sweep(ctx context.Context, e experiment.Experiment, sweep experiment.Sweep) ([]*track.Run, error) {
	trials, tag, err := sweep.Trials(e)
	if err != nil {
		return nil, err
	}
	for _, trial := range trials {
		if _, err := model.Choose(ctx, &trial, l.status()); err != nil {
			return nil, fmt.Errorf("trial %s: %w", trial.Name, err)
		}
	}
	return l.sweep(ctx, trials, tag)
}

// Trial is [Lab.Sweep] for the one at an index of [experiment.Sweep.Trials], so that a scheduler
// can give each to a job of its own. In whatever order they start, the runs are the sweep's.
func (l Lab) Trial(ctx context.Context, trials []experiment.Experiment, index int, tag string) (*track.Run, error) {
	// Trials that differ only in how they are scored share a run, which is named after the first.
	own, err := trainingKey(trials[index])
	if err != nil {
		return nil, err
	}
	first := slices.IndexFunc(trials, func(other experiment.Experiment) bool {
		key, err := trainingKey(other)
		return err == nil && key == own
	})
	var runs []*track.Run
	for _, i := range slices.Compact([]int{first, index}) {
		if runs, err = l.sweep(ctx, trials[i:i+1], tag); err != nil {
			break
		}
	}
	if len(runs) == 0 {
		return nil, err
	}
	return runs[0], err
}

func trainingKey(e experiment.Experiment) (string, error) {
	e.Name, e.Search, e.Score, e.Train.CheckpointSeconds = "", experiment.Search{}, experiment.Score{}, 0
	return cache.Key(e)
}

func (l Lab) sweep(ctx context.Context, trials []experiment.Experiment, tag string) ([]*track.Run, error) {
	l.sweeping = true
	s := &sweeping{lab: l, log: progress.Logger(l.status()), trials: trials, tag: tag, runs: make([]*track.Run, len(trials))}
	s.log.Info("the sweep's runs are tagged " + texttable.Plain(tag))
	err := s.complete(ctx)
	runs := slices.DeleteFunc(s.runs, func(run *track.Run) bool { return run == nil })
	if err == nil && !slices.ContainsFunc(runs, func(run *track.Run) bool { return run.Status != track.Failed }) {
		err = fmt.Errorf("in every trial of the sweep, %w", train.ErrDiverged)
	}
	return runs, err
}

// A sweeping is a sweep under way.
type sweeping struct {
	lab    Lab
	log    *slog.Logger
	trials []experiment.Experiment
	tag    string
	runs   []*track.Run // for each trial, or nil
}

func (s *sweeping) complete(ctx context.Context) error {
	for {
		before := s.standing()
		for i, trial := range s.trials {
			if s.runs[i] != nil {
				continue
			}
			s.log.Info(fmt.Sprintf("trial %d/%d: %s with seed %d", i+1, len(s.trials), texttable.Plain(trial.Name), trial.Seed))
			var err error
			if s.runs[i], err = s.try(ctx, trial); err != nil {
				return fmt.Errorf("trial %s with seed %d: %w", trial.Name, trial.Seed, err)
			}
		}
		if !slices.Contains(s.runs, nil) {
			return nil
		}
		s.log.Info("waiting for the trials that other processes are training")
		for slices.Equal(s.standing(), before) {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(time.Second):
			}
		}
	}
}

// try returns a trial's run, or nil if another process is training it.
func (s *sweeping) try(ctx context.Context, trial experiment.Experiment) (*track.Run, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// Train never reuses a failed run, and a run's stored settings need not be
	// those that were asked for. So a tag says which trial it was that diverged.
	key, err := cache.Key(trial)
	if err != nil {
		return nil, err
	}
	tags, diverged := []string{s.tag}, "diverged-"+key[:8]
	runs, _ := s.lab.Store().List() // a damaged run is one that cannot be reused
	if i := slices.IndexFunc(runs, func(run *track.Run) bool { return slices.Contains(run.Tags, diverged) }); i >= 0 {
		s.log.Warn(fmt.Sprintf("%s; to try it again: "+advice.For("caplab runs rm %s", "lab.Lab{}.Store().Remove(%q)"), texttable.Plain(runs[i].Error), runs[i].ID))
		return runs[i], nil
	}
	run, err := s.lab.Train(ctx, trial)
	switch {
	case errors.Is(err, ErrBusy):
		s.log.Info("another process is training it")
		return nil, nil
	case errors.Is(err, train.ErrDiverged) && run != nil:
		s.log.Warn(err.Error())
		tags = append(tags, diverged)
	case err != nil:
		return run, err
	}
	// One that was trained before the sweep lacks its tag, and the name by which views label a trial.
	if base, _, isTrial := strings.Cut(trial.Name, ","); isTrial && !strings.HasPrefix(run.Name, base+",") && run.Former == nil {
		tags = append(tags, trial.Name)
	}
	return run, run.Tag(tags...)
}

// standing changes whenever a run starts or stops.
func (s *sweeping) standing() (states []string) {
	runs, _ := s.lab.Store().List()
	for _, run := range runs {
		states = append(states, fmt.Sprint(run.ID, run.Status, len(run.Attempts)))
	}
	return states
}
