package train

import (
	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"

	"github.com/caplab/caplab/internal/model/search"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/nn"
)

// inputs are a batch, as [plan.tensors] lays it out.
type inputs struct {
	rows, read, targets, weights *nn.Node
	packing                      decoder.Packing
}

// batchInputs splits a program's inputs into a batch and what follows it.
func batchInputs(all []*nn.Node) (_ inputs, rest []*nn.Node) {
	in := inputs{rows: all[0], read: all[1], targets: all[2], weights: all[3]}
	if in.targets.Shape().Size() < in.read.Shape().Size() {
		in.packing = decoder.Packing{Places: all[4], Words: all[5]}
	}
	return in, all[6:]
}

// batchLoss is the weighted sum of a batch's cross-entropies. A temperature above
// 0 says that the captions are samples. Their loss must be under the very
// distribution that they were drawn from, or the model learns to escape a poor
// reward by moving its probability to words that are never drawn.
func batchLoss(p *nn.Pass, model *decoder.Model, in inputs, smoothing, temperature float64) *nn.Node {
	logits := model.Logits(p, in.rows, in.read, in.packing) // [words, vocabulary]
	if temperature > 0 {
		logits = search.Tempered(logits, temperature)
	}
	return graph.ReduceAllSum(graph.Mul(crossEntropy(logits, in.targets, smoothing), in.weights))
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
	p := newPlan(Split{Rows: rows.Select([]int{0, 0}), Captions: [][][]int32{{longest}, {longest}}}, 2, 1)
	tensors, err := p.tensors(p.epoch(0, 0)[0], p.split.Rows, nil)
	tensors = append(tensors, nn.NewTensor([]uint32{0}))
	defer nn.Free(tensors...)
	if err != nil {
		return "", err
	}
	return nn.NewProgram(device, func(p *nn.Pass, all []*nn.Node) []*nn.Node {
		in, rest := batchInputs(all)
		p.Train(rest[0])
		return []*nn.Node{batchLoss(p, model, in, 0, 0)}
	}).Digest(tensors...)
}
