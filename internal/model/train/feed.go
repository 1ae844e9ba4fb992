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
	reward  float64 // of the samples, in self-critical training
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
			if ahead.Wait(); i == 0 || t.critic != nil {
				next = t.feed(ctx, b, first+i)
			}
			now := next
			if next = (feed{}); t.critic == nil && i+1 < len(batches) {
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
	if t.critic != nil {
		t.average.show(false)
		if b, f.reward, f.err = t.critic.judge(ctx, b, rows, random); f.err != nil {
			return f
		}
	}
	f.tensors, f.err = t.plan.tensors(b, rows, func() bool { return random.Float64() < t.Settings.WordDropout })
	f.tensors = append(f.tensors, nn.NewTensor([]uint32{noise}), t.optimizer.numbers(step, t.total()), t.average.share(step))
	f.err = errors.Join(f.err, t.Device.Upload(f.tensors...))
	return f
}
