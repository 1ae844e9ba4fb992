package train

import (
	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"

	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/nn"
)

// batchLoss is the weighted sum of cross-entropies over the tensors of a batch.
func batchLoss(p *nn.Pass, model *decoder.Model, batch []*nn.Node, smoothing float64) *nn.Node {
	rows, read, targets, weights := batch[0], batch[1], batch[2], batch[3]
	hidden := model.Decoder.Forward(p, model.Prepare(p, rows), read).Hidden
	logits := model.Decoder.Logits(p, graph.Reshape(hidden, targets.Shape().Size(), -1)) // [words, vocabulary]
	return graph.ReduceAllSum(graph.Mul(crossEntropy(logits, graph.Reshape(targets, -1), smoothing), graph.Reshape(weights, -1)))
}

// crossEntropy takes [words, vocabulary] and [words] to each word's loss, with
// the share smoothing of the target spread evenly over the vocabulary.
func crossEntropy(logits, targets *nn.Node, smoothing float64) *nn.Node {
	g, vocabulary := logits.Graph(), nn.Dims(logits)[1]
	isTarget := graph.Equal(graph.Iota(g, shapes.Make(dtypes.Int32, nn.Dims(logits)...), 1), graph.InsertAxes(targets, -1))
	share := smoothing / float64(vocabulary)
	wanted := graph.Where(isTarget, graph.Scalar(g, dtypes.Float32, 1-smoothing+share), graph.Scalar(g, dtypes.Float32, share))
	shifted := graph.Sub(logits, graph.StopGradient(graph.ReduceAndKeep(logits, graph.ReduceMax, 1)))
	return graph.Sub(graph.Log(graph.ReduceSum(graph.Exp(shifted), 1)), graph.ReduceSum(graph.Mul(wanted, shifted), 1))
}

// Digest identifies a model by the graph of its training loss over rows like
// these, so that a change to its code is not taken for the same model.
func Digest(device *nn.Device, model *decoder.Model, rows *encoder.Rows) (string, error) {
	longest := make([]int32, model.Sizes.Positions-1)
	p := newPlan(Split{rows.Select([]int{0, 0}), [][][]int32{{longest}, {longest}}}, 2, 1)
	inputs, err := p.tensors(p.epoch(0, 0)[0])
	inputs = append(inputs, nn.NewTensor([]uint32{0}))
	defer nn.Free(inputs...)
	if err != nil {
		return "", err
	}
	return nn.NewProgram(device, func(p *nn.Pass, inputs []*nn.Node) []*nn.Node {
		p.Train(inputs[4])
		return []*nn.Node{batchLoss(p, model, inputs, 0)}
	}).Digest(inputs...)
}
