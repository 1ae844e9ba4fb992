package encoder

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/cache"
	"github.com/caplab/caplab/internal/fetch"
	"github.com/caplab/caplab/internal/textfile"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// An architecture is a published network, sized by its files.
type architecture struct {
	prepare       preprocessing
	pooled, width int // of the pooled vector, and of a region
	side          int // regions along each edge of the image
	// build names its parameters as the weights file does.
	build func(s nn.Scope) network
}

// A network takes normalised pixels, [images, size, size, 3], to the pooled
// vector and the regions, [images, side·side, width].
type network interface {
	forward(p *nn.Pass, pixels *nn.Node) (pooled, regions *nn.Node)
}

// architectures are keyed by the model_type in config.json.
var architectures = map[string]func(config, preprocessor jsonFile) (architecture, error){
	"siglip":              siglip,
	"siglip_vision_model": siglip,
}

// pretrained is an architecture with its weights.
type pretrained struct {
	architecture
	settings                experiment.Encoder
	weights, hash, revision string

	scope   nn.Scope
	program *nn.Program // nil until it is needed
}

func openPretrained(ctx context.Context, settings experiment.Encoder, status io.Writer) (*pretrained, error) {
	model, err := fetch.OpenModel(ctx, settings.Name, settings.Revision, status)
	if err != nil {
		return nil, err
	}
	n := &pretrained{settings: settings, revision: model.Revision}
	if n.architecture, err = readArchitecture(ctx, model); err != nil {
		return nil, err
	}
	if n.weights, err = model.File(ctx, "model.safetensors"); err != nil {
		return nil, err
	}
	hashes, err := cache.Hashes(ctx, n.weights)
	if err != nil {
		return nil, err
	}
	n.hash = hashes[0]
	return n, nil
}

func readArchitecture(ctx context.Context, model *fetch.Model) (architecture, error) {
	config, err := readJSON(ctx, model, "config.json")
	if err != nil {
		return architecture{}, err
	}
	var kind struct {
		ModelType string `json:"model_type"`
	}
	if err := decodeInto(config, &kind); err != nil {
		return architecture{}, err
	}
	read, ok := architectures[kind.ModelType]
	if !ok {
		return architecture{}, fmt.Errorf("%s is a model of type %q; the types that work are %s",
			model.Name, kind.ModelType, strings.Join(slices.Sorted(maps.Keys(architectures)), ", "))
	}
	preprocessor, err := readJSON(ctx, model, "preprocessor_config.json")
	if err != nil {
		return architecture{}, err
	}
	return read(config, preprocessor)
}

func (n *pretrained) shape() Shape {
	if n.settings.Grid == 0 {
		return Shape{Pooled: n.pooled}
	}
	return Shape{n.pooled, n.settings.Grid * n.settings.Grid, n.width}
}

func (n *pretrained) format() format {
	if n.settings.Precision == "float16" {
		return format{dtypes.Float16, n.shape().size()}
	}
	return format{dtypes.Float32, n.shape().size()}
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
	net := n.build(n.scope)
	if _, err := n.scope.Load(n.weights); err != nil {
		return err
	}
	n.program = nn.NewProgram(device, func(p *nn.Pass, inputs []*nn.Node) []*nn.Node {
		row, regions := net.forward(p, n.prepare.normalize(inputs[0]))
		if n.settings.Grid > 0 {
			grid := shrink(regions, n.side, n.settings.Grid)
			row = graph.Concatenate([]*nn.Node{row, graph.Reshape(grid, nn.Dims(row)[0], -1)}, 1)
		}
		return []*nn.Node{graph.ConvertDType(row, n.format().dtype)}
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

// A jsonFile is one of a model's configuration files.
type jsonFile struct{ path, content string }

func readJSON(ctx context.Context, model *fetch.Model, name string) (jsonFile, error) {
	path, err := model.File(ctx, name)
	if err != nil {
		return jsonFile{}, err
	}
	content, err := textfile.Read(path)
	return jsonFile{path, content}, err
}

// decodeInto overwrites the fields that the file has, and leaves the rest at their defaults.
func decodeInto[T any](file jsonFile, into *T) error {
	if err := json.Unmarshal([]byte(file.content), into); err != nil {
		return fmt.Errorf("%s: %w", file.path, err)
	}
	return nil
}
