package vision

import (
	"encoding/binary"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/nn"
)

// tunedSample is how many training images are run through the pretrained
// blocks to standardise their features.
const tunedSample = 512

// A tunedTail is the last blocks of a pretrained network, and its head. Its
// rows are the activations that enter them.
type tunedTail struct {
	Tail     // takes their features on, as a frozen encoder's
	network  *pretrained
	scope    nn.Scope
	features layer
}

func newTunedTail(scope nn.Scope, network *pretrained) tunedTail {
	own := scope.In("encoder.tuned")
	return tunedTail{
		Tail:    NewFrozenTail(scope, network.shape(), network.settings.Standardize),
		network: network, scope: own, features: network.features(own, network.cut()),
	}
}

func (t tunedTail) Start(device *nn.Device, training *Rows) error {
	if _, err := t.scope.Load(t.network.files.weights...); err != nil {
		return err
	}
	program := nn.NewProgram(device, func(p *nn.Pass, inputs []*nn.Node) []*nn.Node { return []*nn.Node{t.run(p, inputs[0])} }).Named("tuned blocks")
	defer program.Close()
	sample := &Rows{format: format{dtypes.Float32, t.Shape().Size()}, read: func(position int, row []byte) error {
		activations, err := training.Batch(position, 1)
		if err != nil {
			return err
		}
		features, err := program.Floats(activations)
		if err == nil {
			_, err = binary.Encode(row, binary.LittleEndian, features)
		}
		return err
	}}
	for position := 0; position < training.Len(); position += 1 + training.Len()/tunedSample {
		sample.indices = append(sample.indices, position)
	}
	return t.Tail.Start(device, sample)
}

func (t tunedTail) Forward(p *nn.Pass, rows *nn.Node) encoder.Features {
	return t.Tail.Forward(p, t.run(p, rows))
}

func (t tunedTail) run(p *nn.Pass, rows *nn.Node) *nn.Node {
	dims := append([]int{nn.Dims(rows)[0]}, t.network.blocks[t.network.cut()].input...)
	return t.features(p, graph.Reshape(graph.ConvertDType(rows, dtypes.Float32), dims...))
}
