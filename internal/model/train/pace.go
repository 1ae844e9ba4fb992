package train

import (
	"context"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/base/device"
	"github.com/caplab/caplab/lib/nn"
)

// A pace is how a device is kept busy. It changes no result, but for rounding.
type pace struct {
	// steps is the most that one call takes. They must be alike in shape.
	steps int
	// resident says that the device holds all the training rows, and a step is told only which to read.
	resident bool
}

// stepsInACall hides what Go spends on a call, and still ends within a second or so.
const stepsInACall = 16

// StepsInACall is the most that a small model takes in one call on a device.
// A GPU takes less time over such a step than Go does to start it.
func StepsInACall(on *nn.Device) int {
	if on.IsCPU() {
		return 1
	}
	return stepsInACall
}

// paceOf leaves out a model that gains nothing, and one that must draw samples between steps.
func paceOf(job Job) pace {
	if StepsInACall(job.Device) == 1 || job.Model.Policy.OneStep || job.SelfCritical.Epochs > 0 {
		return pace{steps: 1}
	}
	bytes := job.Train.all().Rows.Bytes()
	return pace{stepsInACall, !job.Model.Prompted && 4*bytes <= job.Device.Memory() && device.CheckMemory(float64(4*bytes), "") == nil}
}

// setPace makes the program of a training step.
func (t *trainer) setPace(ctx context.Context, wanted pace) error {
	if t.pace = wanted; wanted.resident {
		table, err := t.plan.allImages.Rows.Batch(0, t.plan.allImages.Len())
		if err != nil {
			return err
		}
		if t.pace.resident = t.Device.Upload(table) == nil; t.pace.resident {
			t.rows = t.held.Resident("rows", table)
		} else { // another process has taken the memory meanwhile, so each step is sent its own rows
			nn.Free(table)
		}
	}
	if t.pace.steps > 1 {
		t.step = nn.NewLoop(t.Device, t.buildStep).Named("training steps").Sharded()
		if t.traces(ctx) {
			return nil
		}
	}
	t.pace.steps, t.step = 1, nn.NewProgram(t.Device, t.buildStep).Named("training step").Sharded()
	return nil
}

// traces reports whether the step can be built inside a loop. GoMLX cannot nest a user's own sort or loop there.
func (t *trainer) traces(ctx context.Context) bool {
	f := t.feed(ctx, t.plan.epoch(0, 0)[:1], 1)
	defer nn.Free(f.tensors...)
	_, err := t.step.Digest(f.tensors...)
	return f.err == nil && err == nil
}

// buildStep returns the loss and the gradient's norm.
func (t *trainer) buildStep(p *nn.Pass, nodes []*nn.Node) []*nn.Node {
	in := named(t.Model, nodes)
	if t.pace.resident {
		in.images[0] = graph.Gather(p.Value(t.rows), in.images[0])
	}
	total := t.objective.loss(p, in)
	norm := t.optimizer.minimize(p, total, in.schedule)
	t.average.follow(p, in.averageShare)
	return []*nn.Node{graph.Stack([]*nn.Node{total, norm}, 0)}
}

// calls cuts batches, in their order, into those that each call takes.
func (t *trainer) calls(batches []batch) (calls [][]batch) {
	shape := func(b batch) [2]int { return [2]int{t.plan.fit(b.time), t.plan.capacity(b)} }
	for len(batches) > 0 {
		count := 1
		for count < min(t.pace.steps, len(batches)) && shape(batches[count]) == shape(batches[0]) {
			count++
		}
		calls, batches = append(calls, batches[:count]), batches[count:]
	}
	return calls
}
