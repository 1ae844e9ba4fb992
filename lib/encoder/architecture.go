package encoder

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/fetch"
	"github.com/caplab/caplab/internal/textfile"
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

	// stem takes normalised pixels, [images, size, size, 3].
	stem   func(nn.Scope) layer
	blocks []block
	head   func(nn.Scope) head
}

type layer func(p *nn.Pass, x *nn.Node) *nn.Node

type block struct {
	input []int // the dimensions of one image's
	build func(nn.Scope) layer
}

// A head returns the pooled vector, and the regions as [images, side·side, width].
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

// modelFiles are the paths of a model's two configuration files.
type modelFiles struct {
	config, processor string
	// classifier says that the weights were saved inside an image classifier.
	classifier bool
}

// architectures are keyed by the model_type in config.json.
var architectures = map[string]func(modelFiles) (architecture, error){
	"siglip": siglip, "clip": clip, "dinov2": dinov2, "resnet": resnet,
}

// whatWorks ends the message about a model that cannot be used.
func whatWorks() string {
	return "caplab reads a model.safetensors of type " + strings.Join(slices.Sorted(maps.Keys(architectures)), ", ") +
		", such as google/siglip-base-patch16-224; features from any other model can be given as data.features"
}

func readArchitecture(ctx context.Context, model *fetch.Model) (a architecture, files modelFiles, err error) {
	if files.config, err = model.File(ctx, "config.json"); err != nil {
		return a, files, err
	}
	var kind struct {
		Type    string   `json:"model_type"`
		Classes []string `json:"architectures"`
	}
	if err := textfile.ReadJSON(files.config, &kind); err != nil {
		return a, files, err
	}
	read, ok := architectures[strings.TrimSuffix(kind.Type, "_vision_model")]
	if !ok {
		return a, files, fmt.Errorf("%s is a model of type %q; %s", model.Name, kind.Type, whatWorks())
	}
	files.classifier = slices.ContainsFunc(kind.Classes, func(class string) bool { return strings.HasSuffix(class, "ForImageClassification") })
	if files.processor, err = model.File(ctx, "preprocessor_config.json"); err != nil {
		return a, files, err
	}
	if a, err = read(files); err != nil {
		return a, files, err
	}
	return a, files, a.prepare.check(files.processor)
}

// within returns where a classifier keeps its backbone's weights.
func (f modelFiles) within(s nn.Scope, backbone string) nn.Scope {
	if f.classifier {
		return s.In(backbone)
	}
	return s
}
