package vision

import (
	"encoding/binary"
	"errors"
	"image"
	"math"

	"github.com/kovidgoyal/imaging"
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

// cut returns an image as the network reads it: in one square or, for a tower, with up to so many tiles on a side.
func (p preprocessing) cut(img image.Image, tiles int) (prepared, error) {
	if img == nil || img.Bounds().Empty() {
		return prepared{}, errors.New("an image has no pixels")
	} else if tiles == 0 {
		return prepared{squares: [][]uint8{p.square(img)}}, nil
	}
	t, squares := p.tile(img, tiles)
	return prepared{header: appendFloats(nil, float32(t.Rows), float32(t.Columns)), squares: squares}, nil
}

// tile returns an image's squares of pixels as Idefics3's processor makes them. It
// scales the longer side to fill the tiles, and stretches the other to a whole number
// of them. The tower feels the least change of a pixel, so no step is left out.
func (p preprocessing) tile(img image.Image, tiles int) (t Tiling, squares [][]uint8) {
	if img = withSmoothChroma(img); p.mirror {
		img, p.mirror = imaging.FlipH(img), false
	}
	long := p.longest
	if tiles > 1 {
		long = tiles * p.size
	} else if long == 0 {
		return Tiling{1, 1}, [][]uint8{p.square(img)}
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
		squares = append(squares, p.square(part))
	}
	return t, squares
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
