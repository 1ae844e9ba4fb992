package train

import (
	"context"
	"math/rand/v2"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"

	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/packing"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/loss"
	"github.com/caplab/caplab/lib/nn"
)

// An objective is what a model learns from: the captions' [likelihood], or the reward of a [critic].
type objective interface {
	plan() plan
	// samples reports whether the targets depend on the weights, and so cannot be made ahead.
	samples() bool
	// targets returns a batch with the captions to learn from.
	targets(ctx context.Context, b batch, images captioner.Inputs, random *rand.Rand) (batch, error)
	// loss is what a step lowers.
	loss(p *nn.Pass, in inputs[*nn.Node]) *nn.Node
	// progress is the figure that a step logs.
	progress(b batch, loss float64) (name string, value float64)
	close()
}

// likelihood is the objective of predicting the training captions, by the job's loss.
type likelihood struct {
	job     Job
	batches plan
}

func newLikelihood(job Job) likelihood {
	return likelihood{job, newPlan(job.Train, job.Model, job.Settings.Batch, job.Settings.Captions)}
}

func (l likelihood) plan() plan  { return l.batches }
func (likelihood) samples() bool { return false }
func (likelihood) close()        {}

func (likelihood) targets(_ context.Context, b batch, _ captioner.Inputs, _ *rand.Rand) (batch, error) {
	return b, nil
}

func (l likelihood) loss(p *nn.Pass, in inputs[*nn.Node]) *nn.Node {
	p.Train(in.noise)
	return batchLoss(l.job.Loss.Func, logitsOf(p, l.job.Model, in), in, l.job.Settings.LabelSmoothing)
}

func (l likelihood) progress(b batch, loss float64) (string, float64) {
	return "loss", loss / (float64(b.tokens()) * float64(l.batches.tokenWeight()))
}

// logitsOf returns the model's prediction of each target, [tokens, vocabulary].
func logitsOf(p *nn.Pass, model *captioner.Model, in inputs[*nn.Node]) *nn.Node {
	var packed packing.Packing
	if in.targets.Shape().Size() < in.read.Shape().Size() {
		packed = packing.Packing{Positions: in.positions, Tokens: in.index}
	}
	images, _ := model.Take(in.images)
	return model.Logits(p, images, in.read, packed)
}

// batchLoss is the weighted sum of the tokens' losses, with the share smoothing
// of each target spread evenly over the vocabulary.
func batchLoss(tokenLoss loss.Func, logits *nn.Node, in inputs[*nn.Node], smoothing float64) *nn.Node {
	g, share := logits.Graph(), smoothing/float64(nn.Dims(logits)[1])
	isTarget := graph.Equal(graph.Iota(g, shapes.Make(dtypes.Int32, nn.Dims(logits)...), 1), graph.InsertAxes(in.targets, -1))
	targets := graph.Where(isTarget, graph.Scalar(g, dtypes.Float32, 1-smoothing+share), graph.Scalar(g, dtypes.Float32, share))
	return graph.ReduceAllSum(graph.Mul(tokenLoss(logits, targets), in.weights))
}

// Digest identifies a model by the graph of its cross-entropy over rows like
// these, so that a change to its code is not taken for the same model.
func Digest(device *nn.Device, model *captioner.Model, rows *vision.Rows) (string, error) {
	longest := make([]int32, model.Sizes.Positions-1)
	p := newPlan(Split{Images: captioner.Inputs{Rows: rows.Select([]int{0, 0})}, Captions: [][][]int32{{longest}, {longest}}}, model, 2, 1)
	in, err := p.tensors(p.epoch(0, 0)[0])
	in.noise = nn.NewTensor([]uint32{0})
	defer nn.Free(list(in)...)
	if err != nil {
		return "", err
	}
	return nn.NewProgram(device, func(p *nn.Pass, nodes []*nn.Node) []*nn.Node {
		in := named(model, nodes)
		p.Train(in.noise)
		return []*nn.Node{batchLoss(loss.CrossEntropy, logitsOf(p, model, in), in, 0)}
	}).Digest(list(in)...)
}
