package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"time"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/loss"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/track"
)

// ErrDiverged is why [Fit] stops when the loss or its gradient is not a finite
// number. The same job would do so again.
var ErrDiverged = errors.New("training diverged")

// A Job is a model to train, and the run that records it.
type Job struct {
	Device   *nn.Device
	Model    *captioner.Model
	Settings experiment.Train
	// Loss is what the likelihood of the captions is measured by. The zero value is cross-entropy.
	Loss Loss
	// SelfCritical, if it has epochs, is what the model learns from in place of
	// the captions' likelihood. Its epochs and rate replace those of Settings.
	SelfCritical experiment.SelfCritical
	Seed         uint64
	Train, Val   Split
	// Inherited says that the model has its first weights from [Inherit].
	Inherited bool
	// Validate scores the model as it stands after an epoch.
	// Fit adds "loss" to what it returns, and logs each as "val/" and its name.
	Validate func(ctx context.Context, epoch int) (map[string]float64, error)
	// Minimize names those of its metrics for which lower is better.
	Minimize []string
	Run      *track.Writer
	// Status gets the progress bar, and Log a line for each epoch. Either may be nil.
	Status io.Writer
	Log    *slog.Logger
}

// A Loss is a loss of a user's own, which validation logs under its name.
type Loss struct {
	Name string
	Func loss.Func
}

type trainer struct {
	Job
	plan, valPlan  plan
	optimizer      *adamW
	average        *average
	objective      objective
	step, evaluate *nn.Program
	pace           pace
	held           nn.Scope // has rows, if they are resident
	rows           *nn.Param
	state          state
	bar            *progress.Bar
}

// Precompute gives the job's images the form in which its model learns from them soonest.
func (job *Job) Precompute(ctx context.Context) (err error) {
	for _, images := range []*captioner.Inputs{&job.Train.Images, &job.Train.Flipped, &job.Val.Images} {
		if job.Model.Precompute != nil && images.Rows != nil && err == nil {
			*images, err = job.Model.Precompute(ctx, job.Device, *images, job.Status)
		}
	}
	return err
}

// Fit trains until the last epoch, or until validation stops improving. When
// ctx ends it saves a checkpoint first, and returns the context's error.
// A model can be fitted once, as the optimiser's state joins its parameters.
func Fit(ctx context.Context, job Job) error { return fitAt(ctx, job, paceOf(job)) }

func fitAt(ctx context.Context, job Job, pace pace) error {
	if len(job.Train.Captions) == 0 || len(job.Val.Captions) == 0 {
		return errors.New("training needs at least one image in each of the train and val splits")
	}
	if err := CheckDevice(job.Device, job.Model, job.Settings); err != nil {
		return err
	}
	var t *trainer
	if err := nn.Try(func() { t = newTrainer(job.resolved()) }); err != nil {
		return err
	}
	defer t.held.Release()
	if err := t.setPace(ctx, pace); err != nil {
		return err
	}
	defer t.close()
	if err := t.resume(); err != nil {
		return err
	}
	t.bar = progress.Count(t.Status, "training", t.total()-t.state.Step)
	defer t.bar.Close()
	for !t.done() {
		var err error
		if t.Model.Fluent && t.state.Start == nil {
			err = t.endEpoch(ctx, 0)
		} else if err = t.epoch(ctx); err == nil {
			err = t.endEpoch(ctx, len(t.state.History)+1)
		}
		if cause := ctx.Err(); cause != nil && errors.Is(err, cause) {
			return cmp.Or(t.save(Last), err)
		} else if err != nil {
			return err
		}
	}
	if epochs := len(t.state.History); epochs < t.Settings.Epochs {
		t.say("stopped early after epoch %d: no gain in %d epochs", epochs, t.Settings.Patience)
	}
	return nil
}

// resolved returns the job with the settings of the stage that it trains.
func (job Job) resolved() Job {
	if stage, s := job.SelfCritical.Resolved(), &job.Settings; stage.Epochs > 0 {
		s.EncoderLearningRate *= stage.LearningRate / s.LearningRate
		s.Epochs, s.LearningRate, s.WordDropout = stage.Epochs, stage.LearningRate, 0
	}
	job.Log = cmp.Or(job.Log, slog.New(slog.DiscardHandler))
	if job.Loss.Func == nil {
		job.Loss.Func = loss.CrossEntropy
	}
	return job
}

func newTrainer(job Job) *trainer {
	t := &trainer{Job: job, held: nn.NewScope(0), valPlan: newPlan(job.Val, job.Model, job.Settings.Batch, job.Settings.Captions)}
	if job.SelfCritical.Epochs > 0 {
		t.objective = newCritic(job)
	} else {
		t.objective = newLikelihood(job)
	}
	t.plan, t.optimizer, t.average = t.objective.plan(), newAdamW(job.Model.Params, job.Settings), newAverage(job.Model.Params, job.Settings.Average)
	t.evaluate = nn.NewProgram(job.Device, func(p *nn.Pass, nodes []*nn.Node) []*nn.Node {
		in := named(job.Model, nodes)
		logits := logitsOf(p, job.Model, in)
		return []*nn.Node{graph.Stack([]*nn.Node{batchLoss(loss.CrossEntropy, logits, in, 0), batchLoss(job.Loss.Func, logits, in, 0)}, 0)}
	}).Named("validation loss").Sharded()
	return t
}

func (t *trainer) close() {
	t.step.Close()
	t.evaluate.Close()
	t.objective.close()
}

func (t *trainer) total() int { return t.Settings.Epochs * t.plan.steps }

func (t *trainer) done() bool {
	epochs := len(t.state.History)
	if t.Settings.Patience > 0 && epochs-t.bestEpoch(cmp.Or(t.Settings.StopBy, t.Settings.BestBy)) >= t.Settings.Patience {
		return true
	}
	return epochs >= t.Settings.Epochs
}

// epoch takes the steps that are left of the current epoch.
func (t *trainer) epoch(ctx context.Context) error {
	number, saved := len(t.state.History), time.Now()
	for f := range t.feeds(ctx, t.plan.epoch(t.Seed, number)[t.state.Step-number*t.plan.steps:]) {
		if err := cmp.Or(ctx.Err(), f.err, t.Run.Err()); err != nil {
			nn.Free(f.tensors...)
			return err
		}
		note, err := t.takeSteps(f)
		if err != nil {
			return err
		}
		t.bar.Note(fmt.Sprintf("epoch %d/%d %s", number+1, t.Settings.Epochs, note))
		t.bar.Add(len(f.batches))
		if time.Since(saved).Seconds() >= t.Settings.CheckpointSeconds {
			if err := t.save(Last); err != nil {
				return err
			}
			saved = time.Now()
		}
	}
	return nil
}

// takeSteps learns from the batches of one call, and returns a note for the progress bar.
func (t *trainer) takeSteps(f feed) (note string, err error) {
	t.average.show(false)
	values, err := t.step.Floats(f.tensors...)
	for i := 0; i < len(f.batches) && err == nil; i++ {
		t.state.Step++
		total, norm := float64(values[2*i]), float64(values[2*i+1])
		name, value := t.objective.progress(f.batches[i], total)
		t.log("train/"+name, value)
		t.log("train/gradient_norm", norm)
		t.log("train/learning_rate", t.optimizer.rate(t.state.Step, t.total()))
		note, err = fmt.Sprintf("%s %.3f", name, value), cmp.Or(t.checkFinite("loss", total), t.checkFinite("gradient's norm", norm))
	}
	return note, err
}

func (t *trainer) checkFinite(what string, value float64) error {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return fmt.Errorf("%w: the %s became %v at step %d; try a lower train.learning_rate", ErrDiverged, what, value, t.state.Step)
	}
	return nil
}

func (t *trainer) log(name string, value float64) {
	t.Run.Log(name, int64(t.state.Step), float64(t.state.Step)/float64(t.plan.steps), value)
}

// say logs a line where the progress bar was.
func (t *trainer) say(format string, args ...any) {
	if t.bar != nil {
		t.bar.Clear()
	}
	t.Log.Info(fmt.Sprintf(format, args...))
}
