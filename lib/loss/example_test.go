package loss_test

import (
	"context"
	"fmt"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/cell"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/loss"
	"github.com/caplab/caplab/lib/nn"
)

// Focal weighs down the tokens that the model already gets right (Lin et al., 2017).
type Focal struct {
	Gamma float64 `json:"gamma" validate:"gte=0"`
}

func (Focal) Name() string { return "focal" }

func ExampleRegister() {
	loss.Register(Focal{Gamma: 2}, func(o Focal, logits, targets *nn.Node) *nn.Node {
		plain := loss.CrossEntropy(logits, targets)
		return graph.Mul(graph.PowScalar(graph.OneMinus(graph.Exp(graph.Neg(plain))), o.Gamma), plain)
	})
	e := cell.Must(experiment.Load("demo-small", "loss.name=focal", "loss.gamma=1"))

	focal := cell.Must(loss.New(e.Loss))
	program := nn.NewProgram(cell.Must(nn.Open(context.Background(), "cpu", nil)), func(_ *nn.Pass, in []*nn.Node) []*nn.Node {
		return []*nn.Node{focal(in[0], in[1])}
	})
	defer program.Close()
	evenOdds, first := nn.NewTensor([]float32{0, 0}, 1, 2), nn.NewTensor([]float32{1, 0}, 1, 2)
	fmt.Printf("%.4f\n", cell.Must(program.Floats(evenOdds, first))) // ½ ln 2
	// Output: [0.3466]
}
