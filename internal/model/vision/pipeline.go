package vision

import (
	"context"
	"image"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/caplab/caplab/lib/nn"
)

// run encodes count images and hands each row to store. The next batch is
// loaded, on all cores, while the network works on this one.
func (e *Encoder) run(ctx context.Context, device *nn.Device, count int, load func(int) (image.Image, error), store func(int, []byte) error) error {
	if e.tiles > 0 {
		return e.runTiled(ctx, device, count, load, store)
	}
	size := batchSize(device, count)
	batches := make(chan []uint8, 1)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(batches)
		for first := 0; first < count; first += size {
			pixels := make([]uint8, size*e.prepare.bytes()) // the last batch is padded with black
			if err := e.loadBatch(first, min(size, count-first), load, pixels); err != nil {
				return err
			}
			select {
			case batches <- pixels:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	group.Go(func() error {
		done, width := 0, e.format.bytes()
		for rows := range batches {
			err := ctx.Err()
			if err == nil && e.network != nil {
				rows, err = e.network.encode(device, rows)
			}
			for i := 0; i < size && done < count && err == nil; i, done = i+1, done+1 {
				row := rows[i*width:][:width]
				if e.network != nil {
					err = e.network.checkFinite(row)
				}
				if err == nil {
					err = store(done, row)
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

func (e *Encoder) loadBatch(first, count int, load func(int) (image.Image, error), pixels []uint8) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range count {
		group.Go(func() error {
			img, err := load(first + i)
			if err != nil {
				return err
			}
			return e.prepare.apply(img, pixels[i*e.prepare.bytes():])
		})
	}
	return group.Wait()
}

// batchSize keeps to few sizes, since each is compiled. A CPU gains nothing
// from large batches, and pays in full for padding.
func batchSize(device *nn.Device, count int) int {
	switch {
	case count < 8:
		return 1
	case device.Kind() == "cpu" || count < 256:
		return 4 * device.Count()
	}
	return 64 * device.Count()
}
