package encoder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/cache"
	"github.com/caplab/caplab/internal/fetch"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// pretrained is an architecture with its weights. It runs the frozen part.
type pretrained struct {
	architecture
	settings         experiment.Encoder
	files            modelFiles
	weights          string
	revision         string
	hash, configHash string

	scope   nn.Scope
	program *nn.Program // nil until it is needed
}

// converted has, for models whose main branch holds only PyTorch's format, the
// commit of the hub's own conversion to safetensors.
var converted = map[string]string{
	"openai/clip-vit-base-patch32": "c237dc49a33fc61debc9276459120b7eac67e7ef",
	"openai/clip-vit-base-patch16": "5ef227a78de3f75873f373246dac80def63b0003",
}

func openPretrained(ctx context.Context, settings experiment.Encoder, status io.Writer) (*pretrained, error) {
	needed := []string{"config.json", "preprocessor_config.json", "model.safetensors"}
	model, err := fetch.OpenModel(ctx, settings.Name, cmp.Or(settings.Revision, converted[settings.Name]), needed, status)
	if err != nil {
		return nil, err
	}
	a, files, err := readArchitecture(ctx, model)
	if err != nil {
		return nil, err
	}
	if settings.Tune > len(a.blocks) {
		return nil, fmt.Errorf("encoder.tune is %d, but %s has only %d blocks", settings.Tune, settings.Name, len(a.blocks))
	}
	if settings.Resize == "squash" {
		a.prepare.shortest = 0
	}
	weights, err := model.File(ctx, "model.safetensors")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no model.safetensors; set encoder.revision to a pull request that adds one (refs/pr/N), "+
			"or name a folder where save_pretrained has put the model and its processor; %s", settings.Name, whatWorks())
	} else if err != nil {
		return nil, err
	}
	hashes, err := cache.Hashes(ctx, weights, files.config)
	if err != nil {
		return nil, err
	}
	return &pretrained{architecture: a, settings: settings, files: files, weights: weights, revision: model.Revision, hash: hashes[0], configHash: hashes[1]}, nil
}

// cut is the first block that is trained.
func (n *pretrained) cut() int { return len(n.blocks) - n.settings.Tune }

func (n *pretrained) shape() Shape {
	if n.settings.Grid == 0 {
		return Shape{Pooled: n.pooled}
	}
	return Shape{n.pooled, n.settings.Grid * n.settings.Grid, n.width}
}

func (n *pretrained) format() format {
	f := format{dtypes.Float32, n.shape().size()}
	if n.settings.Precision == "float16" {
		f.dtype = dtypes.Float16
	}
	if n.settings.Tune > 0 {
		f.values = product(n.blocks[n.cut()].input)
	}
	return f
}

// features builds the blocks from first on and the head. The layer that it
// returns gives rows of the pooled vector followed by the grid.
func (n *pretrained) features(s nn.Scope, first int) layer {
	body, head := n.body(s, first, len(n.blocks)), n.head(s)
	return func(p *nn.Pass, x *nn.Node) *nn.Node {
		pooled, regions := head(p, body(p, x))
		if n.settings.Grid == 0 {
			return pooled
		}
		grid := graph.Reshape(shrink(regions, n.side, n.settings.Grid), nn.Dims(pooled)[0], -1)
		return graph.Concatenate([]*nn.Node{pooled, grid}, 1)
	}
}

// encode takes the pixels of a batch to its rows.
func (n *pretrained) encode(device *nn.Device, pixels []uint8) (rows []byte, err error) {
	if n.program == nil {
		if err := n.load(device); err != nil {
			return nil, err
		}
	}
	input := nn.NewTensor(pixels, len(pixels)/n.prepare.bytes(), n.prepare.size, n.prepare.size, 3)
	defer nn.Free(input)
	outputs, err := n.program.Run(input)
	if err != nil {
		return nil, err
	}
	defer nn.Free(outputs...)
	err = outputs[0].ConstBytes(func(data []byte) { rows = slices.Clone(data) })
	return rows, err
}

func (n *pretrained) load(device *nn.Device) error {
	n.scope = nn.NewScope(0)
	stem := n.stem(n.scope)
	var rest layer
	if n.settings.Tune > 0 {
		rest = n.body(n.scope, 0, n.cut())
	} else {
		rest = n.features(n.scope, 0)
	}
	if _, err := n.scope.Load(n.weights); err != nil {
		return err
	}
	n.program = nn.NewPredictor(device, func(p *nn.Pass, inputs []*nn.Node) []*nn.Node {
		return []*nn.Node{graph.ConvertDType(rest(p, stem(p, n.prepare.normalize(inputs[0]))), n.format().dtype)}
	})
	return nil
}

func (n *pretrained) unload() {
	if n.program != nil {
		n.program.Close()
		n.scope.Release()
		n.program = nil
	}
}

func product(dims []int) int {
	size := 1
	for _, dim := range dims {
		size *= dim
	}
	return size
}
