package vision

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"io"
	"slices"
	"strings"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/base/fetch"
	"github.com/caplab/caplab/internal/base/tensorfile"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// pretrained is an architecture with its weights. It runs the frozen part.
type pretrained struct {
	architecture
	settings         experiment.Encoder
	files            modelFiles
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

func openPretrained(ctx context.Context, settings experiment.Encoder, trained string, status io.Writer) (*pretrained, error) {
	needed := []string{configFile, imageProcessorFile, weightsFile}
	model, err := fetch.OpenModel(ctx, settings.Name, cmp.Or(settings.Revision, converted[settings.Name]), needed, status)
	if err != nil {
		return nil, err
	}
	n := &pretrained{settings: settings, revision: model.Revision}
	if n.architecture, n.files, err = readArchitecture(ctx, model, trained); err != nil {
		return nil, err
	}
	if settings.Tune > len(n.blocks) {
		return nil, fmt.Errorf("encoder.tune is %d, but %s has only %d blocks", settings.Tune, settings.Name, len(n.blocks))
	}
	if settings.Resize == "squash" {
		n.prepare.shortest, n.prepare.stretch = 0, image.Point{}
	}
	if err := nn.Try(func() { // parameters take no memory yet, but are counted
		scope := nn.NewScope(0)
		n.stem(scope)
		n.features(scope, 0)
	}); err != nil {
		return nil, fmt.Errorf("%s: %w", n.files.config, err)
	}
	n.hash, n.configHash, err = n.files.hashes(ctx)
	return n, err
}

// cut is the first block that is trained.
func (n *pretrained) cut() int { return len(n.blocks) - n.settings.Tune }

func (n *pretrained) shape() encoder.Shape {
	if n.settings.Grid == 0 {
		return encoder.Shape{Pooled: n.pooled}
	}
	return encoder.Shape{Pooled: n.pooled, Cells: n.settings.Grid * n.settings.Grid, Width: n.width}
}

func (n *pretrained) format() format {
	f := format{dtypes.Float32, n.shape().Size()}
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
		grid := graph.Reshape(shrink(regions, n.side, n.settings.Grid), nn.Dims(regions)[0], -1)
		if pooled == nil {
			return grid
		}
		return graph.Concatenate([]*nn.Node{pooled, grid}, 1)
	}
}

// encode takes the pixels of a batch to its rows.
func (n *pretrained) encode(ctx context.Context, device *nn.Device, pixels []uint8) (rows []byte, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	} else if n.program == nil {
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

// checkFinite refuses a row that would spoil whatever is computed from it.
func (n *pretrained) checkFinite(row []byte) error {
	dtype := n.format().dtype
	if tensorfile.Finite(toFloats(dtype, row)) {
		return nil
	}
	cure := "its weights may be damaged: copy them again, or delete them from the cache"
	if dtype == dtypes.Float16 {
		cure = "set encoder.precision=float32 in case they are only too large for float16, or else " + cure
	}
	return fmt.Errorf("the features of %s hold NaN or infinity; %s (%s)", n.settings.Name, cure, strings.Join(n.files.weights, ", "))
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
	if err := n.scope.Attach(n.files.weights...); err != nil {
		n.scope.Release()
		return err
	}
	n.program = nn.NewPredictor(device, func(p *nn.Pass, inputs []*nn.Node) []*nn.Node {
		return []*nn.Node{graph.ConvertDType(rest(p, stem(p, n.prepare.normalize(inputs[0]))), n.format().dtype)}
	}).Named("encoder").Sharded()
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
