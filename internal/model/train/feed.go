package train

import (
	"context"
	"iter"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/caplab/caplab/lib/nn"
)

// A feed is the inputs of one call, on the device, and the batch of each of its steps.
type feed struct {
	tensors []*nn.Tensor
	batches []batch
	err     error
}

// feeds yields the inputs of each call in turn, from the next step on, and the
// caller frees them. Each is made while the device works on the one before,
// unless it holds the model's own samples.
func (t *trainer) feeds(ctx context.Context, batches []batch) iter.Seq[feed] {
	calls, step := t.calls(batches), t.state.Step+1
	return func(yield func(feed) bool) {
		var next feed
		var ahead sync.WaitGroup
		defer func() {
			ahead.Wait()
			nn.Free(next.tensors...)
		}()
		for i, call := range calls {
			if ahead.Wait(); i == 0 || t.objective.samples() {
				next = t.feed(ctx, call, step)
			}
			now := next
			if next, step = (feed{}), step+len(call); !t.objective.samples() && i+1 < len(calls) {
				ahead.Go(func() { next = t.feed(ctx, calls[i+1], step) })
			}
			if !yield(now) {
				return
			}
		}
	}
}

func (t *trainer) feed(ctx context.Context, batches []batch, firstStep int) (f feed) {
	f.batches = slices.Clone(batches)
	steps := make([][]*nn.Tensor, len(batches))
	for i := 0; i < len(batches) && f.err == nil; i++ {
		f.batches[i], steps[i], f.err = t.inputsOf(ctx, batches[i], firstStep+i)
	}
	if f.tensors = slices.Concat(steps...); f.err == nil && t.pace.steps > 1 {
		defer nn.Free(f.tensors...)
		f.tensors, f.err = nn.Turns(t.pace.steps, steps)
	}
	if f.err == nil {
		f.err = t.Device.Upload(f.tensors...)
	}
	return f
}

// inputsOf returns a batch with its targets, and its tensors. They depend on the
// seed and the step alone, and on the weights if the objective samples.
func (t *trainer) inputsOf(ctx context.Context, b batch, step int) (_ batch, _ []*nn.Tensor, err error) {
	random := rand.New(rand.NewPCG(^t.Seed, uint64(step)))
	noise := random.Uint32()
	positions := t.plan.positions(b, random)
	images := t.plan.allImages.Select(positions)
	if t.objective.samples() {
		t.average.show(false)
	}
	if b, err = t.objective.targets(ctx, b, images, random); err != nil {
		return b, nil, err
	}
	in := t.plan.captionTensors(b, func() bool { return random.Float64() < t.Settings.WordDropout })
	in.noise, in.schedule, in.averageShare = nn.NewTensor([]uint32{noise}), t.optimizer.numbers(step, t.total()), t.average.share(step)
	if t.pace.resident {
		in.images = []*nn.Tensor{t.plan.positionTensor(positions)}
	} else {
		in.images, err = images.Tensors(t.plan.size)
	}
	return b, list(in), err
}
