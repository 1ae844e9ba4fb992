package encoder

import (
	"fmt"
	"math"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/nn"
)

// vitConfig is what config.json says of a vision Transformer.
type vitConfig struct {
	Width       int     `json:"hidden_size"`
	FeedForward int     `json:"intermediate_size"`
	Layers      int     `json:"num_hidden_layers"`
	Heads       int     `json:"num_attention_heads"`
	ImageSize   int     `json:"image_size"`
	PatchSize   int     `json:"patch_size"`
	Activation  string  `json:"hidden_act"`
	Epsilon     float64 `json:"layer_norm_eps"`
}

var activations = map[string]func(*nn.Node) *nn.Node{
	"gelu": nn.GELU,
	"gelu_pytorch_tanh": func(x *nn.Node) *nn.Node {
		cubic := graph.Add(x, graph.MulScalar(graph.Mul(x, graph.Square(x)), 0.044715))
		return graph.Mul(graph.MulScalar(x, 0.5), graph.OnePlus(graph.Tanh(graph.MulScalar(cubic, math.Sqrt(2/math.Pi)))))
	},
}

func (c vitConfig) check(path string) error {
	if activations[c.Activation] == nil {
		return fmt.Errorf("%s: hidden_act %q is not supported", path, c.Activation)
	}
	if min(c.Width, c.FeedForward, c.Layers, c.Heads, c.PatchSize) < 1 || c.ImageSize < c.PatchSize || c.Width%c.Heads != 0 {
		return fmt.Errorf("%s: its sizes do not make a vision Transformer: %+v", path, c)
	}
	return nil
}

func (c vitConfig) side() int { return c.ImageSize / c.PatchSize }

// patches is the convolution that cuts an image into tokens.
type patches struct {
	size         int
	weight, bias *nn.Param
}

func newPatches(s nn.Scope, c vitConfig) patches {
	return patches{
		size:   c.PatchSize,
		weight: s.Param("weight", nn.Constant(0), c.Width, 3, c.PatchSize, c.PatchSize),
		bias:   s.Param("bias", nn.Constant(0), c.Width),
	}
}

// forward uses a plain product, as the patches do not overlap.
func (l patches) forward(p *nn.Pass, pixels *nn.Node) *nn.Node {
	images, side := nn.Dims(pixels)[0], nn.Dims(pixels)[1]/l.size
	whole := graph.AxisRangeFromStart(side * l.size)
	x := graph.Reshape(graph.Slice(pixels, graph.AxisRange(), whole, whole, graph.AxisRange()), images, side, l.size, side, l.size, 3)
	x = graph.Reshape(graph.TransposeAllAxes(x, 0, 1, 3, 5, 2, 4), images, side*side, -1) // [images, tokens, 3·size·size]
	x = nn.Project(x, graph.Reshape(p.Value(l.weight), -1, 3*l.size*l.size))              // [images, tokens, width]
	return graph.Add(x, nn.Along(x, p.Value(l.bias)))
}

// A vitBlock is self-attention and then a feed-forward layer, each after a norm.
type vitBlock struct {
	heads                  int
	norm1, norm2           nn.LayerNorm
	query, key, value, out nn.Linear
	mlp                    mlp
}

func newViTBlock(s nn.Scope, c vitConfig) vitBlock {
	attention := func(name string) nn.Linear { return nn.NewLinear(s.In("self_attn").In(name), c.Width, c.Width) }
	return vitBlock{
		heads: c.Heads,
		norm1: nn.NewLayerNorm(s.In("layer_norm1"), c.Width, c.Epsilon),
		norm2: nn.NewLayerNorm(s.In("layer_norm2"), c.Width, c.Epsilon),
		query: attention("q_proj"), key: attention("k_proj"), value: attention("v_proj"), out: attention("out_proj"),
		mlp: newMLP(s.In("mlp"), c),
	}
}

func (b vitBlock) forward(p *nn.Pass, x *nn.Node) *nn.Node {
	normed := b.norm1.Forward(p, x)
	heads := func(l nn.Linear) *nn.Node { return nn.SplitHeads(l.Forward(p, normed), b.heads) }
	mixed, _ := nn.Attend(p, heads(b.query), heads(b.key), heads(b.value), nil, 0)
	x = graph.Add(x, b.out.Forward(p, mixed))
	return graph.Add(x, b.mlp.forward(p, b.norm2.Forward(p, x)))
}

type mlp struct {
	up, down nn.Linear
	activate func(*nn.Node) *nn.Node
}

func newMLP(s nn.Scope, c vitConfig) mlp {
	return mlp{
		up:       nn.NewLinear(s.In("fc1"), c.Width, c.FeedForward),
		down:     nn.NewLinear(s.In("fc2"), c.FeedForward, c.Width),
		activate: activations[c.Activation],
	}
}

func (m mlp) forward(p *nn.Pass, x *nn.Node) *nn.Node {
	return m.down.Forward(p, m.activate(m.up.Forward(p, x)))
}
