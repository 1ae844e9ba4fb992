package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/progress"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/track"
)

// ErrDiverged is why [Fit] stops when the loss or its gradient is not a finite
// number. The same job would do so again.
var ErrDiverged = errors.New("training diverged")

// A Job is a model to train, and the run that records it.
type Job struct {
	Device     *nn.Device
	Model      *decoder.Model
	Settings   experiment.Train
	Seed       uint64
	Train, Val Split
	// Validate scores the model as it stands after an epoch, counted from 1.
	// Fit adds "loss" to what it returns, and logs each as "val/" and its name.
	Validate func(ctx context.Context, epoch int) (map[string]float64, error)
	Run      *track.Writer
	// Status gets the progress bar and a line for each epoch. It may be nil.
	Status io.Writer
}

type trainer struct {
	Job
	plan, valPlan  plan
	optimizer      *adamW
	step, evaluate *nn.Program
	state          state
	bar            *progress.Bar
}

// Fit trains until the last epoch, or until validation stops improving. When
// ctx ends it saves a checkpoint first, and returns the context's error.
// A model can be fitted once, as the optimiser's state joins its parameters.
func Fit(ctx context.Context, job Job) error {
	if len(job.Train.Captions) == 0 || len(job.Val.Captions) == 0 {
		return errors.New("training needs at least one image in each of the train and val splits")
	}
	t := newTrainer(job)
	defer t.step.Close()
	defer t.evaluate.Close()
	if err := t.resume(); err != nil {
		return err
	}
	t.bar = progress.Count(t.Status, "training", t.total()-t.state.Step)
	defer t.bar.Close()
	for !t.done() {
		err := t.epoch(ctx)
		if err == nil {
			err = t.endEpoch(ctx)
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

func newTrainer(job Job) *trainer {
	t := &trainer{
		Job:       job,
		plan:      newPlan(job.Train, job.Settings.Batch, job.Settings.Captions),
		valPlan:   newPlan(job.Val, job.Settings.Batch, job.Settings.Captions),
		optimizer: newAdamW(job.Model.Params, job.Settings),
	}
	t.step = nn.NewProgram(job.Device, func(p *nn.Pass, inputs []*nn.Node) []*nn.Node {
		weights, noise, numbers := inputs[3], inputs[4], inputs[5]
		p.Train(noise)
		loss := batchLoss(p, job.Model, inputs, job.Settings.LabelSmoothing)
		norm := t.optimizer.minimize(p, loss, numbers)
		return []*nn.Node{graph.Stack([]*nn.Node{graph.Div(loss, graph.ReduceAllSum(weights)), norm}, 0)}
	})
	t.evaluate = nn.NewProgram(job.Device, func(p *nn.Pass, inputs []*nn.Node) []*nn.Node {
		return []*nn.Node{batchLoss(p, job.Model, inputs, 0)}
	})
	return t
}

func (t *trainer) total() int { return t.Settings.Epochs * t.plan.steps }

func (t *trainer) done() bool {
	epochs := len(t.state.History)
	if t.Settings.Patience > 0 && epochs-bestEpoch(t.state.History, cmp.Or(t.Settings.StopBy, t.Settings.BestBy)) >= t.Settings.Patience {
		return true
	}
	return epochs >= t.Settings.Epochs
}

// epoch takes the steps that are left of the current epoch.
func (t *trainer) epoch(ctx context.Context) error {
	number, saved := len(t.state.History), time.Now()
	for _, b := range t.plan.epoch(t.Seed, number)[t.state.Step-number*t.plan.steps:] {
		if err := ctx.Err(); err != nil {
			return err
		}
		loss, err := t.takeStep(b)
		if err != nil {
			return err
		}
		t.bar.Note(fmt.Sprintf("epoch %d/%d loss %.3f", number+1, t.Settings.Epochs, loss))
		t.bar.Add(1)
		if time.Since(saved).Seconds() >= t.Settings.CheckpointSeconds {
			if err := t.save(Last); err != nil {
				return err
			}
			saved = time.Now()
		}
	}
	return nil
}

func (t *trainer) takeStep(b batch) (loss float64, err error) {
	step := t.state.Step + 1
	noise := rand.New(rand.NewPCG(^t.Seed, uint64(step))).Uint32()
	values, err := runBatch(t.step, t.plan, b, nn.NewTensor([]uint32{noise}), t.optimizer.numbers(step, t.total()))
	if err != nil {
		return 0, err
	}
	t.state.Step = step
	loss, norm := float64(values[0]), float64(values[1])
	t.log("train/loss", loss)
	t.log("train/gradient_norm", norm)
	t.log("train/learning_rate", t.optimizer.rate(step, t.total()))
	return loss, cmp.Or(t.checkFinite("loss", loss), t.checkFinite("gradient's norm", norm))
}

// runBatch returns the first output of a program, given a batch and then extra.
func runBatch(program *nn.Program, p plan, b batch, extra ...*nn.Tensor) ([]float32, error) {
	inputs, err := p.tensors(b)
	if err != nil {
		return nil, err
	}
	return program.Floats(append(inputs, extra...)...)
}

func (t *trainer) checkFinite(what string, value float64) error {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return fmt.Errorf("%w: the %s became %v at step %d; try a lower train.learning_rate", ErrDiverged, what, value, t.state.Step)
	}
	return nil
}

// endEpoch validates the model, and saves it.
func (t *trainer) endEpoch(ctx context.Context) error {
	epoch := len(t.state.History) + 1
	loss, err := t.validationLoss(ctx)
	if err != nil {
		return err
	}
	scores, err := t.Validate(ctx, epoch)
	if err != nil {
		return err
	}
	metrics := map[string]track.Number{"loss": track.Number(loss)}
	for name, value := range scores {
		metrics[name] = track.Number(value)
	}
	t.state.History = append(t.state.History, metrics)
	var line strings.Builder
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		t.log("val/"+name, float64(metrics[name]))
		fmt.Fprintf(&line, "  %s %.3f", name, metrics[name])
	}

	var names []string
	if bestEpoch(t.state.History, t.Settings.BestBy) == epoch {
		names = append(names, Best)
		line.WriteString("  (best)")
	}
	if t.Settings.KeepEpochs {
		names = append(names, epochName(epoch))
	}
	t.say("epoch %d/%d val:%s", epoch, t.Settings.Epochs, &line)
	// Last goes last: until it is in place, a resume does this epoch's end again.
	return t.save(append(names, Last)...)
}

// validationLoss is the mean cross-entropy of a word, with no smoothing or dropout.
func (t *trainer) validationLoss(ctx context.Context) (loss float64, err error) {
	for _, b := range t.valPlan.epoch(0, 0) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		values, err := runBatch(t.evaluate, t.valPlan, b)
		if err != nil {
			return 0, err
		}
		loss += float64(values[0]) / float64(t.valPlan.steps)
	}
	return loss, t.checkFinite("validation loss", loss)
}

// bestEpoch returns the first epoch, counted from 1, at which a metric was at
// its best, or 0 before any.
func bestEpoch(history []map[string]track.Number, metric string) (best int) {
	sign := track.Number(1)
	if metric == "loss" {
		sign = -1
	}
	for i, metrics := range history {
		if best == 0 || sign*metrics[metric] > sign*history[best-1][metric] {
			best = i + 1
		}
	}
	return best
}

func (t *trainer) log(name string, value float64) {
	t.Run.Log(name, int64(t.state.Step), float64(t.state.Step)/float64(t.plan.steps), value)
}

// say writes a line to the run's log and to the status.
func (t *trainer) say(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	t.Run.Print(line)
	if t.bar != nil {
		t.bar.Clear()
	}
	if t.Status != nil {
		fmt.Fprintln(t.Status, line)
	}
}
