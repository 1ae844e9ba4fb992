package vision

import (
	"context"
	"image"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/caplab/caplab/lib/nn"
)

// A prepared image is the squares of pixels that a network reads of it, and the start of its row.
type prepared struct {
	header  []byte
	squares [][]uint8
}

// run encodes count images and hands each row to store. The next batch is
// loaded, on all cores, while the network works on this one.
func (e *Encoder) run(ctx context.Context, device *nn.Device, count int, load func(int) (image.Image, error), store func(int, []byte) error) error {
	size := e.batchSize(device, count)
	batches := make(chan []prepared, 1)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(batches)
		for first := 0; first < count; first += size {
			batch, err := e.loadBatch(first, min(size, count-first), load)
			if err != nil {
				return err
			}
			select {
			case batches <- batch:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	group.Go(func() error {
		done := 0
		for batch := range batches {
			rows, err := e.encodeBatch(ctx, device, batch, size)
			for i := 0; i < len(rows) && err == nil; i, done = i+1, done+1 {
				err = store(done, rows[i])
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

func (e *Encoder) loadBatch(first, count int, load func(int) (image.Image, error)) ([]prepared, error) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	batch := make([]prepared, count)
	for i := range batch {
		group.Go(func() error {
			img, err := load(first + i)
			if err == nil {
				batch[i], err = e.prepare.cut(img, e.tiles)
			}
			return err
		})
	}
	return batch, group.Wait()
}

// encodeBatch sends the images' squares through the network, size at a time.
func (e *Encoder) encodeBatch(ctx context.Context, device *nn.Device, batch []prepared, size int) (rows [][]byte, err error) {
	var squares, encoded [][]uint8
	for _, p := range batch {
		squares = append(squares, p.squares...)
	}
	if e.network == nil {
		return squares, ctx.Err()
	}
	for chunk := range slices.Chunk(squares, size) {
		pixels := make([]uint8, size*e.prepare.bytes()) // the last is padded with black
		copy(pixels, slices.Concat(chunk...))
		output, err := e.network.encode(ctx, device, pixels)
		if err != nil {
			return nil, err
		}
		encoded = slices.AppendSeq(encoded, slices.Chunk(output, len(output)/size))
	}
	for _, p := range batch {
		row := make([]byte, e.format.bytes()) // tiles that it lacks are zeros
		copy(row[copy(row, p.header):], slices.Concat(encoded[:len(p.squares)]...))
		if err := e.network.checkFinite(row); err != nil {
			return nil, err
		}
		rows, encoded = append(rows, row), encoded[len(p.squares):]
	}
	return rows, nil
}

// batchSize keeps to few sizes, since each is compiled. A CPU gains nothing from large batches, and
// pays in full for padding. A GPU waits for the cores that prepare its images, each of which needs one to work on.
func (e *Encoder) batchSize(on *nn.Device, count int) int {
	each := 64
	switch tower := e.tiles > 0; {
	case tower && (on.IsCPU() || count < 4):
		each = 1
	case tower:
		each = 16
	case count < 8:
		return 1
	case on.IsCPU():
		each = 4
	case count < 256:
		each = 32
	}
	return each * on.Count()
}
