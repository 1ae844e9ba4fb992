package vision

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"image"
	"math"
	"slices"
	"sync"

	"github.com/kovidgoyal/imaging"

	"github.com/caplab/caplab/lib/nn"
)

// A Tiling is how an image is cut. The whole image follows its tiles, and is alone where there is only one.
type Tiling struct{ Rows, Columns int }

// TilingValues are those at the start of a tower's row.
const TilingValues = 2

// Count is the number of squares that the tower reads.
func (t Tiling) Count() int {
	if t.Rows*t.Columns <= 1 {
		return 1
	}
	return t.Rows*t.Columns + 1
}

// cut returns an image's squares of pixels as Idefics3's processor makes them. It
// scales the longer side to fill the tiles, and stretches the other to a whole number
// of them. The tower feels the least change of a pixel, so no step is left out.
func (p preprocessing) cut(img image.Image, tiles int) (t Tiling, squares [][]uint8, err error) {
	if img == nil || img.Bounds().Empty() {
		return t, nil, errors.New("an image has no pixels")
	}
	if img = withSmoothChroma(img); p.mirror {
		img, p.mirror = imaging.FlipH(img), false
	}
	long := p.longest
	if tiles > 1 {
		long = tiles * p.size
	}
	width, height := img.Bounds().Dx(), img.Bounds().Dy()
	short := max(1, int(float64(long)/(float64(max(width, height))/float64(min(width, height)))))
	if short += short % 2; width >= height {
		width, height = long, short
	} else {
		width, height = short, long
	}
	t, img = Tiling{1, 1}, imaging.Resize(img, width, height, kernels[p.filter])

	var parts []image.Image
	if tiles > 1 {
		t = Tiling{(height + p.size - 1) / p.size, (width + p.size - 1) / p.size}
		img = imaging.Resize(img, t.Columns*p.size, t.Rows*p.size, kernels[p.filter])
		for i := range t.Rows * t.Columns {
			parts = append(parts, imaging.Crop(img, image.Rect(0, 0, p.size, p.size).Add(image.Pt(i%t.Columns, i/t.Columns).Mul(p.size))))
		}
	}
	for _, part := range append(parts, img) {
		squares = append(squares, make([]uint8, p.bytes()))
		if err := p.apply(part, squares[len(squares)-1]); err != nil {
			return t, nil, err
		}
	}
	return t, squares, nil
}

// withSmoothChroma interpolates a JPEG's colours between their samples, as libjpeg does. Go repeats each.
func withSmoothChroma(img image.Image) image.Image {
	coarse, ok := img.(*image.YCbCr)
	steps := map[image.YCbCrSubsampleRatio]image.Point{image.YCbCrSubsampleRatio420: {2, 2}, image.YCbCrSubsampleRatio422: {2, 1}}
	if !ok || coarse.Rect.Min != (image.Point{}) || steps[coarse.SubsampleRatio].X == 0 {
		return img
	}
	step := steps[coarse.SubsampleRatio]
	width, height := (coarse.Rect.Dx()+step.X-1)/step.X, (coarse.Rect.Dy()+step.Y-1)/step.Y
	finer := func(plane []uint8) []uint8 {
		from, to := &image.Gray{Pix: plane, Stride: coarse.CStride, Rect: image.Rect(0, 0, width, height)}, image.NewGray(image.Rect(0, 0, width*step.X, height*step.Y))
		pixels := imaging.AsNRGBA(imaging.Resize(from, to.Rect.Dx(), to.Rect.Dy(), imaging.Linear)).Pix
		for i := range to.Pix {
			to.Pix[i] = pixels[4*i]
		}
		return to.Pix
	}
	return &image.YCbCr{Y: coarse.Y, Cb: finer(coarse.Cb), Cr: finer(coarse.Cr), YStride: coarse.YStride, CStride: width * step.X, Rect: coarse.Rect}
}

// A tiled is an image that is ready for the tower.
type tiled struct {
	Tiling
	squares [][]uint8
	err     error
}

// runTiled is [Encoder.run] for a tower. One square is work enough for a device, so
// it takes as many images at a time as there are devices.
func (e *Encoder) runTiled(ctx context.Context, device *nn.Device, count int, load func(int) (image.Image, error), store func(int, []byte) error) error {
	size, next := min(device.Count(), count), make(chan []tiled, 1)
	prepare := func(first int) {
		images := make([]tiled, max(0, min(size, count-first)))
		var group sync.WaitGroup
		for i := range images {
			group.Go(func() {
				t := &images[i]
				var img image.Image
				if img, t.err = load(first + i); t.err == nil {
					t.Tiling, t.squares, t.err = e.prepare.cut(img, e.tiles)
				}
			})
		}
		group.Wait()
		next <- images
	}
	prepare(0)
	for first := 0; first < count; first += size {
		images := <-next
		go prepare(first + size)
		rows, err := e.encodeTiled(ctx, device, images)
		for i := 0; i < len(rows) && err == nil; i++ {
			err = store(first+i, rows[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Encoder) encodeTiled(ctx context.Context, device *nn.Device, images []tiled) (rows [][]byte, err error) {
	var squares, tokens [][]uint8
	for _, t := range images {
		if err := cmp.Or(t.err, ctx.Err()); err != nil {
			return nil, err
		}
		squares = append(squares, t.squares...)
	}
	for chunk := range slices.Chunk(squares, device.Count()) {
		pixels := make([]uint8, device.Count()*e.prepare.bytes()) // the last is padded with black
		copy(pixels, slices.Concat(chunk...))
		encoded, err := e.network.encode(device, pixels)
		if err != nil {
			return nil, err
		}
		tokens = slices.AppendSeq(tokens, slices.Chunk(encoded, len(encoded)/device.Count()))
	}
	for _, t := range images {
		row := make([]byte, e.format.bytes()) // tiles that it lacks are zeros
		copy(row, append(appendFloats(nil, float32(t.Rows), float32(t.Columns)), slices.Concat(tokens[:len(t.squares)]...)...))
		if err := e.network.checkFinite(row); err != nil {
			return nil, err
		}
		rows, tokens = append(rows, row), tokens[len(t.squares):]
	}
	return rows, nil
}

// Tiling returns how the image of a tower's row was cut.
func (r *Rows) Tiling(position int) (Tiling, error) {
	row, err := r.Floats(position)
	return Tiling{int(row[0]), int(row[1])}, err
}

func appendFloats(data []byte, values ...float32) []byte {
	for _, value := range values {
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(value))
	}
	return data
}
