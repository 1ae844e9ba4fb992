package train

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"sync"

	"github.com/caplab/caplab/lib/nn"
)

// A feed is the inputs of one step, on the device.
type feed struct {
	tensors []*nn.Tensor
	batch   batch
	err     error
}

// feeds yields the inputs of each batch in turn, from the next step on, and the
// caller frees them. Each is made while the device works on the one before,
// unless it holds the model's own samples.
func (t *trainer) feeds(ctx context.Context, batches []batch) iter.Seq[feed] {
	first := t.state.Step + 1
	return func(yield func(feed) bool) {
		var next feed
		var ahead sync.WaitGroup
		defer func() {
			ahead.Wait()
			nn.Free(next.tensors...)
		}()
		for i, b := range batches {
			if ahead.Wait(); i == 0 || t.objective.samples() {
				next = t.feed(ctx, b, first+i)
			}
			now := next
			if next = (feed{}); !t.objective.samples() && i+1 < len(batches) {
				ahead.Go(func() { next = t.feed(ctx, batches[i+1], first+i+1) })
			}
			if !yield(now) {
				return
			}
		}
	}
}

// feed depends on the seed and the step alone, and on the weights if it samples.
func (t *trainer) feed(ctx context.Context, b batch, step int) (f feed) {
	random := rand.New(rand.NewPCG(^t.Seed, uint64(step)))
	noise := random.Uint32()
	rows := t.plan.rows(b, random)
	if t.objective.samples() {
		t.average.show(false)
	}
	if f.batch, f.err = t.objective.targets(ctx, b, rows, random); f.err != nil {
		return f
	}
	in, err := t.plan.tensors(f.batch, rows, func() bool { return random.Float64() < t.Settings.WordDropout })
	in.noise, in.schedule, in.averageShare = nn.NewTensor([]uint32{noise}), t.optimizer.numbers(step, t.total()), t.average.share(step)
	f.tensors = list(in)
	f.err = errors.Join(err, t.Device.Upload(f.tensors...))
	return f
}
