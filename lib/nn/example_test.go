package nn_test

import (
	"context"
	"fmt"

	"github.com/caplab/caplab/lib/cell"
	"github.com/caplab/caplab/lib/nn"
)

func Example() {
	layer := nn.NewLinear(nn.NewScope(1).In("layer"), 2, 1)
	layer.Weight.Set([]float32{10, 1})
	layer.Bias.Set([]float32{0.5})

	device := cell.Must(nn.Open(context.Background(), "cpu", nil))
	program := nn.NewProgram(device, func(p *nn.Pass, inputs []*nn.Node) []*nn.Node {
		return []*nn.Node{nn.ReLU(layer.Forward(p, inputs[0]))}
	})
	defer program.Close()
	fmt.Println(program.Floats(nn.NewTensor([]float32{4, 2, -4, 2}, 2, 2)))
	// Output: [42.5 0] <nil>
}
