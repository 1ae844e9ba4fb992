package vision

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/fetch"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/lib/nn"
)

// An architecture is a published network, sized by its files. It comes in
// parts, so that it can be cut between any two blocks: what lies before the cut
// is cached, and what lies after is trained. Each part names its parameters as
// the weights file does.
type architecture struct {
	prepare       preprocessing
	pooled, width int // of the pooled vector, and of a region
	side          int // regions along each edge of the image

	// variant has the settings of config.json that a pin may be silent on, where they
	// matter. It joins the pin, so that a run whose pin has none keeps the network that it learned from.
	variant string

	// stem takes normalised pixels, [images, size, size, 3].
	stem   func(nn.Scope) layer
	blocks []block
	head   func(nn.Scope) head
}

// variantMark comes between a pin's preprocessing and its variant.
const variantMark = " with "

type layer func(p *nn.Pass, x *nn.Node) *nn.Node

type block struct {
	input []int // the dimensions of one image's
	build func(nn.Scope) layer
}

// A head returns the pooled vector, if there is one, and the regions as [images, side·side, width].
type head func(p *nn.Pass, x *nn.Node) (pooled, regions *nn.Node)

// body chains the blocks from first up to, but not including, end.
func (a architecture) body(s nn.Scope, first, end int) layer {
	var layers []layer
	for _, b := range a.blocks[first:end] {
		layers = append(layers, b.build(s))
	}
	return func(p *nn.Pass, x *nn.Node) *nn.Node {
		for _, l := range layers {
			x = l(p, x)
		}
		return x
	}
}

// A family is the models of one model_type.
type family struct {
	processor string // the class that transformers gives it, where the files name none
	// read sizes the network for square images of so many pixels on a side.
	read func(files modelFiles, size int) (architecture, error)
}

var families = map[string]family{
	"siglip": {siglipProcessor, siglip}, "clip": {clipProcessor, clip}, "dinov2": {bitProcessor, dinov2}, "resnet": {convNextProcessor, resnet},
}

// maxBlocks is far more than any published network has.
const maxBlocks = 1000

// whatWorks ends the message about a model that cannot be used.
func whatWorks() string {
	return "caplab reads a model.safetensors of type " + strings.Join(slices.Sorted(maps.Keys(families)), ", ") +
		", such as google/siglip-base-patch16-224; features from any other model can be given as data.features"
}

// readArchitecture reads a model's files. trained, unless it is empty, is the
// preprocessing in a stored run's pin, and takes the place of the processor's.
func readArchitecture(ctx context.Context, model *fetch.Model, trained string) (a architecture, files modelFiles, err error) {
	if files.config, err = model.File(ctx, configFile); err != nil {
		return a, files, err
	}
	var config commonConfig
	if err := fileio.ParseJSONFile(files.config, &config); err != nil {
		return a, files, err
	}
	kind, ok := families[strings.TrimSuffix(config.Type, "_vision_model")]
	if !ok {
		return a, files, fmt.Errorf("%s has the model_type %q; %s", model.Name, config.Type, whatWorks())
	}
	if err := files.findProcessor(ctx, model); err != nil {
		return a, files, err
	}
	var prepare preprocessing
	if trained != "" {
		steps, _, varies := strings.Cut(trained, variantMark)
		files.noVariant = !varies
		prepare, err = parsePreprocessing(steps)
	} else if err = config.check(files.config); err == nil {
		prepare, err = readPreprocessing(files.processor, cmp.Or(config.Processor, kind.processor))
	}
	if err != nil {
		return a, files, err
	}
	// The network's parts depend on the weights' names, but a refusal must not wait for their download.
	if _, err := kind.read(files, prepare.size); err != nil {
		return a, files, err
	}
	if err := files.findWeights(ctx, model); err != nil {
		return a, files, err
	}
	a, err = kind.read(files, prepare.size)
	a.prepare = prepare
	return a, files, err
}
