package vision

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/nn"
)

// activations are keyed by hidden_act. transformers has several names for some.
var activations = map[string]func(*nn.Node) *nn.Node{
	"relu": nn.ReLU,
	"gelu": nn.GELU, "gelu_python": nn.GELU,
	"gelu_pytorch_tanh": tanhGELU, "gelu_python_tanh": tanhGELU, "gelu_new": tanhGELU, "gelu_fast": tanhGELU, "gelu_accurate": tanhGELU,
	"quick_gelu": func(x *nn.Node) *nn.Node { return graph.Mul(x, graph.Sigmoid(graph.MulScalar(x, 1.702))) },
	"silu":       siLU, "swish": siLU,
}

func tanhGELU(x *nn.Node) *nn.Node {
	cubic := graph.Add(x, graph.MulScalar(graph.Mul(x, graph.Square(x)), 0.044715))
	return graph.Mul(graph.MulScalar(x, 0.5), graph.OnePlus(graph.Tanh(graph.MulScalar(cubic, math.Sqrt(2/math.Pi)))))
}

func siLU(x *nn.Node) *nn.Node { return graph.Mul(x, graph.Sigmoid(x)) }

func checkActivation(path, name string) error {
	if activations[name] == nil {
		return fmt.Errorf("%s: hidden_act is %q, and caplab has %s", path, name, strings.Join(slices.Sorted(maps.Keys(activations)), ", "))
	}
	return nil
}
