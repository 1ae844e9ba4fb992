package search

import (
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/nn"
)

// Digest identifies a model by the graph of its word-by-word step over rows
// like these, which training does not use.
func Digest(device *nn.Device, model *captioner.Model, rows *vision.Rows) (string, error) {
	batch, err := rows.Batch(0, 2)
	inputs := []*nn.Tensor{batch, nn.NewTensor(make([]int32, 2*3), 2, 3), nn.NewTensor([]int32{0})}
	defer nn.Free(inputs...)
	if err != nil {
		return "", err
	}
	return nn.NewProgram(device, func(p *nn.Pass, inputs []*nn.Node) []*nn.Node {
		memory := model.Prepare(p, captioner.Batch{Rows: inputs[0]})
		out, next := model.Decoder.Step(p, memory, model.Decoder.Start(p, memory, 3), inputs[1], inputs[2])
		// A digest lists the nodes and not which are outputs, so each output gets a node.
		outputs := slices.Concat(next, []*nn.Node{model.Decoder.Logits(p, out.Hidden)})
		for i, output := range outputs {
			outputs[i] = graph.Neg(output)
		}
		return outputs
	}).Digest(inputs...)
}
