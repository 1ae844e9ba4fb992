// The cells of 5-your-own-model.ipynb at 7b27983. They must compile as they are.
package cells

import (
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/cell"
	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/loss"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/results/view"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

type GRU struct {
	Hidden  int     `json:"hidden" validate:"gte=1"`
	Dropout float64 `json:"dropout" validate:"gte=0,lt=1"`
}

func (GRU) Name() string { return "gru" }

type gru struct {
	GRU
	image, gates, fresh, output nn.Linear
	words                       *nn.Param
}

func newGRU(s nn.Scope, o GRU, sizes decoder.Sizes) (decoder.Decoder, error) {
	return gru{
		GRU:    o,
		image:  nn.NewLinear(s.In("image"), sizes.Features.Cells*sizes.Features.Width, o.Hidden),
		gates:  nn.NewLinear(s.In("gates"), 3*o.Hidden, 2*o.Hidden),
		fresh:  nn.NewLinear(s.In("fresh"), 3*o.Hidden, o.Hidden),
		output: nn.NewLinear(s.In("output"), o.Hidden, sizes.Vocabulary),
		words:  s.Param("words", nn.Normal(1), sizes.Vocabulary, o.Hidden),
	}, nil
}

func (g gru) Prepare(p *nn.Pass, image encoder.Features) decoder.Memory {
	cells := graph.Reshape(image.Grid, nn.Dims(image.Grid)[0], 1, -1) // [images, 1, cells·width]
	return decoder.Memory{graph.Tanh(g.image.Forward(p, cells))}
}

func (g gru) Start(_ *nn.Pass, memory decoder.Memory, beams int) decoder.State {
	return decoder.State{graph.BroadcastToDims(memory[0], nn.Dims(memory[0])[0], beams, g.Hidden)}
}

func (g gru) Step(p *nn.Pass, memory decoder.Memory, state decoder.State, words, _ *nn.Node) (decoder.Output, decoder.State) {
	h := state[0] // [images, beams, hidden]
	with := func(h *nn.Node) *nn.Node {
		return graph.Concatenate([]*nn.Node{nn.Embed(p, g.words, words), graph.BroadcastToShape(memory[0], h.Shape()), h}, -1)
	}
	gates := graph.Split(graph.Sigmoid(g.gates.Forward(p, with(h))), -1, 2)
	reset, update := gates[0], gates[1]
	fresh := graph.Tanh(g.fresh.Forward(p, with(graph.Mul(reset, h))))
	h = graph.Add(h, graph.Mul(update, graph.Sub(fresh, h)))
	return decoder.Output{Hidden: h}, decoder.State{h}
}

func (g gru) Forward(p *nn.Pass, memory decoder.Memory, words *nn.Node) decoder.Output {
	return decoder.Unroll(p, g, memory, words)
}

func (g gru) Logits(p *nn.Pass, hidden *nn.Node) *nn.Node {
	return g.output.Forward(p, p.Dropout(hidden, g.Dropout))
}

func init_gru() { decoder.Register(GRU{Hidden: 64}, newGRU) }

func settings(more ...string) experiment.Experiment {
	scenes := cell.Must(dataset.Scenes(cell.Context(), 3000))
	e := cell.Must(experiment.Load("demo-small", "data.dir="+scenes, "train.epochs=8"))
	cell.Check(e.Set(more...))
	return e
}

func cell1() {
	cell.Check(decoder.Check(cell.Must(nn.Open(cell.Context(), "", os.Stdout)), GRU{Hidden: 8}, true))
	fmt.Println("the decoder keeps its promises")
}

func cell2() {
	run := cell.Must(lab.Lab{}.Train(cell.Context(), settings("name=gru", "decoder.name=gru")))
	cell.Keep("gru", run)
	chart.Show(view.Run{Run: run})
}

func cell3() {
	var scores view.Scores
	for _, beam := range []string{"search.beam=1", "search.beam=5"} {
		evaluation := cell.Must(lab.Lab{}.Evaluate(cell.Context(), cell.Run("gru"), dataset.Val, lab.Options{Set: []string{beam}}))
		scores = append(scores, results.Entry{Name: beam, Evaluation: evaluation})
	}
	chart.Show(scores)
}

func cell4() {
	sweep := experiment.Sweep{Vary: []string{"decoder.hidden=64,128"}}
	runs := cell.Must(lab.Lab{}.Sweep(cell.Context(), settings("name=gru", "decoder.name=gru"), sweep))
	transformer := cell.Must(lab.Lab{}.Train(cell.Context(), settings()))
	chart.Show(view.Comparison{Runs: append([]*track.Run{transformer}, runs...), Split: dataset.Val})
}

type Focal struct {
	Gamma float64 `json:"gamma" validate:"gte=1"`
}

func (Focal) Name() string { return "focal" }

func init_focal() {
	loss.Register(Focal{Gamma: 2}, func(o Focal, logits, targets *nn.Node) *nn.Node {
		plain := loss.CrossEntropy(logits, targets) // [words]
		missed := graph.OneMinus(graph.Exp(graph.Neg(plain)))
		return graph.Mul(graph.PowScalar(missed, o.Gamma), plain)
	})
	score.Register(score.Definition{Name: "length_gap", LowerIsBetter: true, Measure: func(item score.Item) (part, whole float64) {
		return math.Abs(float64(len(strings.Fields(item.Caption)) - len(strings.Fields(item.References[0])))), 1
	}})
}

func cell5() {
	focal := settings("name=focal", "decoder.name=gru", "loss.name=focal", "train.best_by=length_gap")
	runs := cell.Must(lab.Lab{}.Sweep(cell.Context(), focal, experiment.Sweep{Vary: []string{"loss.gamma=1,2"}}))
	chart.Show(chart.Curves{Runs: runs, Metrics: []string{"val/focal", "val/length_gap"}}, view.Comparison{Runs: runs, Split: dataset.Val})
}
