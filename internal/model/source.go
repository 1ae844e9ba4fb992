package model

import (
	"cmp"
	"context"
	"image"
	"io"
	"slices"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// A Request is one image to caption, and what to ask about it.
type Request struct {
	// The image is the file at Path, or else Image, which must be upright.
	Path  string
	Image image.Image
	// Prompt is what a pretrained captioner is asked. Empty means its own.
	Prompt string
	// Attend asks where the decoder looked for each word.
	Attend bool
	// ID and Hash are those of a data set's image, by which precomputed features are found and known.
	ID, Hash string
}

// Requests asks each of a data set's images its own prompt, or else this one.
func Requests(images []dataset.Image, prompt string) (requests []Request) {
	for _, image := range images {
		requests = append(requests, Request{Path: image.Path, ID: image.ID, Hash: image.Hash, Prompt: cmp.Or(image.Prompt, prompt)})
	}
	return requests
}

// A Source turns requests into the inputs of a network, or of an ensemble. A row
// has what each of their encoders makes of an image, side by side.
type Source struct {
	Family   *Family
	device   *nn.Device
	parts    []part // one for each network
	encoders []*vision.Encoder
	features *vision.Precomputed
}

// A part is a network's files, and its span of each row.
type part struct {
	Files
	from, to int
}

// Open opens the files of networks of one family, each encoder once. features may be nil, and so may device if nothing is encoded.
func Open(ctx context.Context, device *nn.Device, networks []spec.Network, features *vision.Precomputed, status io.Writer) (*Source, error) {
	family, err := Named(networks[0].Family)
	if err != nil {
		return nil, err
	}
	type sharing struct {
		settings experiment.Encoder
		pin      spec.Pin
	}
	s, opened, width := &Source{Family: family, device: device, features: features}, map[sharing]part{}, 0
	for _, network := range networks {
		key := sharing{network.Settings.Encoder, *cmp.Or(network.Encoder, new(spec.Pin))}
		p, shared := opened[key]
		if !shared {
			if p.Files, err = family.Open(ctx, network, features, status); err != nil {
				return nil, err
			}
			if features != nil {
				p.to = features.Shape().Size()
			} else {
				p.from, p.to = width, width+p.Encoder().Blank().Width()
				s.encoders, width = append(s.encoders, p.Encoder()), p.to
			}
		}
		s.parts, opened[key] = append(s.parts, p), p
	}
	return s, nil
}

// Encoder returns that of a network, or nil where the features are precomputed.
func (s *Source) Encoder(network int) *vision.Encoder { return s.parts[network].Encoder() }

// Pin identifies a network's encoder, or is nil.
func (s *Source) Pin(network int) *spec.Pin {
	if e := s.Encoder(network); e != nil {
		return new(e.Pin())
	}
	return nil
}

// Inputs encodes whatever images are not in the cache, and joins them to their prompts. status may be nil.
func (s *Source) Inputs(ctx context.Context, requests []Request, status io.Writer) (captioner.Inputs, error) {
	rows, err := s.Rows(ctx, requests, status)
	if err != nil {
		return captioner.Inputs{}, err
	}
	return s.parts[0].Inputs(rows, each(requests, func(r Request) string { return r.Prompt }))
}

// Rows is [Source.Inputs] without the prompts.
func (s *Source) Rows(ctx context.Context, requests []Request, status io.Writer) (_ *vision.Rows, err error) {
	if s.features != nil {
		return s.features.Rows(each(requests, func(r Request) string { return r.ID }))
	}
	paths, images := each(requests, func(r Request) string { return r.Path }), each(requests, func(r Request) image.Image { return r.Image })
	if !slices.Contains(paths, "") {
		return s.join(func(e *vision.Encoder) (*vision.Rows, error) { return e.Cached(ctx, s.device, paths, status) })
	}
	for i, path := range paths {
		if path != "" {
			if images[i], err = imagefile.Decode(path); err != nil {
				return nil, err
			}
		}
	}
	return s.join(func(e *vision.Encoder) (*vision.Rows, error) { return e.Encode(ctx, s.device, images) })
}

func each[T any](requests []Request, field func(Request) T) []T {
	values := make([]T, len(requests))
	for i, r := range requests {
		values[i] = field(r)
	}
	return values
}

func (s *Source) join(encode func(*vision.Encoder) (*vision.Rows, error)) (_ *vision.Rows, err error) {
	parts := make([]*vision.Rows, len(s.encoders))
	for i, e := range s.encoders {
		if parts[i], err = encode(e); err != nil {
			return nil, err
		}
	}
	return vision.Join(parts...), nil
}

// Precomputed returns the features that stand in for the encoders, or nil.
func (s *Source) Precomputed() *vision.Precomputed { return s.features }

// Through returns a source for rows alone, which another encoder makes, or else features if that is not nil.
func (s *Source) Through(encoder *vision.Encoder, features *vision.Precomputed) *Source {
	return &Source{device: s.device, encoders: []*vision.Encoder{encoder}, features: features}
}

// Flipped returns a source that sees each image with left and right swapped.
func (s *Source) Flipped() *Source {
	flipped := *s
	flipped.encoders = nil
	for _, e := range s.encoders {
		flipped.encoders = append(flipped.encoders, e.Flipped())
	}
	return &flipped
}

// Unload frees the encoders' weights. They load again if they are needed.
func (s *Source) Unload() {
	for _, e := range s.encoders {
		e.Close()
	}
}
