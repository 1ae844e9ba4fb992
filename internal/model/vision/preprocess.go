package vision

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"image/draw"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/kovidgoyal/imaging"

	"github.com/caplab/caplab/lib/nn"
)

// A filter is a resampling filter, by the number that Pillow gives it.
type filter int

const (
	lanczos  filter = 1
	bilinear filter = 2
	bicubic  filter = 3
)

var kernels = map[filter]imaging.ResampleFilter{lanczos: imaging.Lanczos, bilinear: imaging.Linear, bicubic: imaging.CatmullRom}

func (f filter) supported() bool { return kernels[f].Kernel != nil }

// maxSide is the most pixels to which a side is resized.
const maxSide = 4096

// preprocessing takes an image to the square of pixels that a network expects.
type preprocessing struct {
	size int
	// Before its centre is cropped, the image is scaled so that its shorter side is
	// shortest, or is stretched to stretch. With neither, it is stretched to the square.
	shortest int
	stretch  image.Point
	// longest is what a captioner's tower scales the longer side to, on the way to its square.
	longest int
	filter  filter
	// mean and deviation apply to bytes that have been divided by 255.
	mean, deviation [3]float32
	// mirror swaps left and right. It is for training, so it is no part of a pin.
	mirror bool
}

// String is part of the cache's key and of every run's pin, and must not change.
func (p preprocessing) String() string {
	text := fmt.Sprintf("size %d shortest %d filter %d mean %v deviation %v", p.size, p.shortest, p.filter, p.mean, p.deviation)
	if p.stretch != (image.Point{}) {
		text += fmt.Sprintf(" stretch %d by %d", p.stretch.X, p.stretch.Y)
	}
	if p.longest > 0 {
		text += fmt.Sprintf(" longest %d", p.longest)
	}
	return text
}

// parsePreprocessing undoes [preprocessing.String].
func parsePreprocessing(text string) (p preprocessing, err error) {
	// The stretch may be absent, so it is the way back to text that shows all to have been read.
	_, _ = fmt.Sscanf(text, "size %d shortest %d filter %d mean [%g %g %g] deviation [%g %g %g] stretch %d by %d", &p.size, &p.shortest, &p.filter,
		&p.mean[0], &p.mean[1], &p.mean[2], &p.deviation[0], &p.deviation[1], &p.deviation[2], &p.stretch.X, &p.stretch.Y)
	resized := cmp.Or(p.shortest, min(p.stretch.X, p.stretch.Y), p.size)
	if p.String() != text || p.size < 1 || resized < p.size || max(resized, p.stretch.X, p.stretch.Y) > maxSide || !p.filter.supported() {
		return p, fmt.Errorf("the run's preprocessing, %q, is damaged or needs a later caplab", text)
	}
	return p, nil
}

// field returns the shares of an image's width and height that are left by the crop.
func (p preprocessing) field(bounds image.Rectangle) (width, height float32) {
	if p.shortest == 0 {
		return float32(p.size) / float32(cmp.Or(p.stretch.X, p.size)), float32(p.size) / float32(cmp.Or(p.stretch.Y, p.size))
	}
	side := float32(min(bounds.Dx(), bounds.Dy())*p.size) / float32(p.shortest)
	return side / float32(bounds.Dx()), side / float32(bounds.Dy())
}

func (p preprocessing) bytes() int { return p.size * p.size * 3 }

// square returns the image as [size, size, 3]. What is transparent becomes white.
func (p preprocessing) square(img image.Image) []uint8 {
	width, height := cmp.Or(p.stretch.X, p.size), cmp.Or(p.stretch.Y, p.size)
	if p.shortest > 0 {
		// Most of a long strip would be scaled up only to be cropped away.
		short := min(img.Bounds().Dx(), img.Bounds().Dy())
		if max(img.Bounds().Dx(), img.Bounds().Dy()) > 9*short {
			img = imaging.CropCenter(img, min(img.Bounds().Dx(), 9*short), min(img.Bounds().Dy(), 9*short))
		}
		width, height = p.shortest*img.Bounds().Dx()/short, p.shortest*img.Bounds().Dy()/short
	}
	resized := imaging.Resize(img, width, height, kernels[p.filter])
	corner := resized.Bounds().Min.Add(image.Pt((width-p.size)/2, (height-p.size)/2))
	flat := image.NewRGBA(image.Rect(0, 0, p.size, p.size))
	draw.Draw(flat, flat.Rect, image.NewUniform(color.White), image.Point{}, draw.Src)
	draw.Draw(flat, flat.Rect, resized, corner, draw.Over)
	pixels := make([]uint8, p.bytes())
	for i := range p.size * p.size {
		from := i
		if p.mirror {
			from += p.size - 1 - 2*(i%p.size)
		}
		copy(pixels[3*i:3*i+3], flat.Pix[4*from:])
	}
	return pixels
}

// normalize takes bytes, [images, size, size, 3], to the network's range.
func (p preprocessing) normalize(pixels *nn.Node) *nn.Node {
	x := graph.DivScalar(graph.ConvertDType(pixels, dtypes.Float32), 255)
	channels := func(values [3]float32) *nn.Node { return nn.Along(x, graph.Const(x.Graph(), values[:])) }
	return graph.Div(graph.Sub(x, channels(p.mean)), channels(p.deviation))
}
