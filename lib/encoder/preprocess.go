package encoder

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"slices"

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
	size int
	// shortest is the length to which the shorter side is scaled, before the
	// centre is cropped. With 0 the whole image is stretched to the square.
	shortest        int
	filter          filter
	mean, deviation [3]float32
	// mirror swaps left and right. It is for training, so it is no part of a pin.
	mirror bool
}

// String is part of the cache's key and of every run's pin, and must not change.
func (p preprocessing) String() string {
	return fmt.Sprintf("size %d shortest %d filter %d mean %v deviation %v", p.size, p.shortest, p.filter, p.mean, p.deviation)
}

// A processorConfig is what preprocessor_config.json says.
type processorConfig struct {
	Size      edge       `json:"size"`
	CropSize  edge       `json:"crop_size"`
	CropShare float64    `json:"crop_pct"`
	Filter    filter     `json:"resample"`
	Mean      [3]float32 `json:"image_mean"`
	Deviation [3]float32 `json:"image_std"`
}

// An edge is a length in pixels, which the file gives bare or inside an object.
type edge int

func (e *edge) UnmarshalJSON(data []byte) error {
	var named struct {
		Shortest int `json:"shortest_edge"`
		Height   int `json:"height"`
	}
	if json.Unmarshal(data, &named) != nil {
		return json.Unmarshal(data, (*int)(e))
	}
	*e = edge(cmp.Or(named.Shortest, named.Height, int(*e)))
	return nil
}

func (c processorConfig) preprocessing(size, shortest int) preprocessing {
	return preprocessing{size: size, shortest: shortest, filter: c.Filter, mean: c.Mean, deviation: c.Deviation}
}

// imageNet is the preprocessing that most image models start from.
var imageNet = processorConfig{
	Size: 256, CropSize: 224, Filter: bicubic,
	Mean: [3]float32{0.485, 0.456, 0.406}, Deviation: [3]float32{0.229, 0.224, 0.225},
}

func (p preprocessing) check(path string) error {
	if p.size < 1 || max(p.size, p.shortest) > 4096 || p.shortest != 0 && p.shortest < p.size ||
		p.filter != bilinear && p.filter != bicubic || slices.Min(p.deviation[:]) <= 0 {
		return fmt.Errorf("%s: caplab cannot preprocess images with %s", path, p)
	}
	return nil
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
	width, height := p.size, p.size
	if p.shortest > 0 {
		// Most of a long strip would be scaled up only to be cropped away.
		short := min(img.Bounds().Dx(), img.Bounds().Dy())
		if max(img.Bounds().Dx(), img.Bounds().Dy()) > 9*short {
			img = imaging.CropCenter(img, min(img.Bounds().Dx(), 9*short), min(img.Bounds().Dy(), 9*short))
		}
		width, height = p.shortest*img.Bounds().Dx()/short, p.shortest*img.Bounds().Dy()/short
	}
	resized := imaging.Resize(img, width, height, kernel)
	corner := resized.Bounds().Min.Add(image.Pt((width-p.size)/2, (height-p.size)/2))
	flat := image.NewRGBA(image.Rect(0, 0, p.size, p.size))
	draw.Draw(flat, flat.Rect, image.NewUniform(color.White), image.Point{}, draw.Src)
	draw.Draw(flat, flat.Rect, resized, corner, draw.Over)
	for i := range p.size * p.size {
		from := i
		if p.mirror {
			from += p.size - 1 - 2*(i%p.size)
		}
		copy(pixels[3*i:3*i+3], flat.Pix[4*from:])
	}
	return nil
}

// normalize takes bytes, [images, size, size, 3], to the network's range.
func (p preprocessing) normalize(pixels *nn.Node) *nn.Node {
	x := graph.DivScalar(graph.ConvertDType(pixels, dtypes.Float32), 255)
	channels := func(values [3]float32) *nn.Node { return nn.Along(x, graph.Const(x.Graph(), values[:])) }
	return graph.Div(graph.Sub(x, channels(p.mean)), channels(p.deviation))
}
