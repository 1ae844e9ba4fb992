package encoder

import (
	"errors"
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
	bilinear filter = 2
	bicubic  filter = 3
)

// preprocessing takes an image to the square of pixels that a network expects.
type preprocessing struct {
	size            int
	filter          filter
	mean, deviation [3]float32
}

// String is part of the cache's key and of every run's pin, and must not change.
func (p preprocessing) String() string {
	return fmt.Sprintf("resize %d filter %d mean %v deviation %v", p.size, p.filter, p.mean, p.deviation)
}

func (p preprocessing) bytes() int { return p.size * p.size * 3 }

// apply writes the image as [size, size, 3]. What is transparent becomes white.
func (p preprocessing) apply(img image.Image, pixels []uint8) error {
	if img == nil || img.Bounds().Empty() {
		return errors.New("an image has no pixels")
	}
	kernel := imaging.CatmullRom // Pillow's bicubic
	if p.filter == bilinear {
		kernel = imaging.Linear
	}
	resized := imaging.Resize(img, p.size, p.size, kernel)
	flat := image.NewRGBA(image.Rect(0, 0, p.size, p.size))
	draw.Draw(flat, flat.Rect, image.NewUniform(color.White), image.Point{}, draw.Src)
	draw.Draw(flat, flat.Rect, resized, resized.Bounds().Min, draw.Over)
	for i := range p.size * p.size {
		copy(pixels[3*i:3*i+3], flat.Pix[4*i:])
	}
	return nil
}

// normalize takes bytes, [images, size, size, 3], to the network's range.
func (p preprocessing) normalize(pixels *nn.Node) *nn.Node {
	x := graph.DivScalar(graph.ConvertDType(pixels, dtypes.Float32), 255)
	channels := func(values [3]float32) *nn.Node { return nn.Along(x, graph.Const(x.Graph(), values[:])) }
	return graph.Div(graph.Sub(x, channels(p.mean)), channels(p.deviation))
}
