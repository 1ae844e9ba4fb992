package vision

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/lib/nn"
)

// This file is the vision Transformer that SigLIP, CLIP and DINOv2 share. They
// differ in their tokens, their heads and the names of their weights.

// vitConfig is what config.json says of a vision Transformer. Its other keys set
// dropout and first values, which a loaded network does not use.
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

// readTower overwrites c with the settings of an image tower that has a learned
// position for each patch. It returns the tower's [architecture.variant].
func (c *vitConfig) readTower(files modelFiles, size int) (variant string, err error) {
	type tower struct {
		vitConfig
		commonConfig
		Head bool `json:"vision_use_head"`
	}
	defaults := tower{vitConfig: *c, Head: true}
	file := struct {
		tower
		Section  tower `json:"vision_config"`
		Override tower `json:"vision_config_dict"`
	}{defaults, defaults, defaults}
	var has struct {
		Section  *struct{} `json:"vision_config"`
		Override *struct{} `json:"vision_config_dict"`
	}
	// A pin with no variant means the section and the file's own keys, laid over each other.
	overlaid := struct {
		*vitConfig
		Section *vitConfig `json:"vision_config"`
	}{c, c}
	if err := cmp.Or(fileio.ParseJSONFile(files.config, &file), fileio.ParseJSONFile(files.config, &has), fileio.ParseJSONFile(files.config, &overlaid)); err != nil {
		return "", err
	}
	chosen := file.tower
	if has.Override != nil && file.Type == "clip" {
		chosen = file.Override
	} else if has.Section != nil {
		chosen = file.Section
	}
	if !files.noVariant {
		if !chosen.Head {
			return "", fmt.Errorf("%s: vision_use_head is false, so the model has no pooled vector", files.config)
		}
		if err := chosen.commonConfig.check(files.config); err != nil {
			return "", err
		}
		if chosen.beyondShapes() != c.beyondShapes() {
			variant = chosen.beyondShapes()
		}
		*c = chosen.vitConfig
	}
	if err := c.check(files.config); err != nil {
		return "", err
	}
	if size/c.PatchSize != c.side() {
		return "", fmt.Errorf("%s: its size or crop_size gives images of %d pixels, but the model's image_size is %d", files.processor, size, c.ImageSize)
	}
	return variant, nil
}

// beyondShapes has the settings that the shapes of the weights do not fix.
func (c vitConfig) beyondShapes() string {
	return fmt.Sprintf("num_hidden_layers %d num_attention_heads %d hidden_act %s layer_norm_eps %g", c.Layers, c.Heads, c.Activation, c.Epsilon)
}

func (c vitConfig) check(path string) error {
	if min(c.Width, c.FeedForward, c.Layers, c.Heads, c.PatchSize) < 1 || c.Layers > maxBlocks || c.ImageSize < c.PatchSize || c.Width%c.Heads != 0 {
		return fmt.Errorf("%s: hidden_size %d, intermediate_size %d, num_hidden_layers %d, num_attention_heads %d, image_size %d and patch_size %d do not make a vision Transformer",
			path, c.Width, c.FeedForward, c.Layers, c.Heads, c.ImageSize, c.PatchSize)
	}
	return checkActivation(path, c.Activation)
}

func (c vitConfig) side() int { return c.ImageSize / c.PatchSize }

// loaded is the start of every pretrained parameter, which a file then fills.
var loaded = nn.Constant(0)

// patches cuts pixels into tokens, [images, side·side, width]. The convolution
// is a plain product, as the patches do not overlap.
func (c vitConfig) patches(s nn.Scope, biased bool) layer {
	size := c.PatchSize
	weight := s.Param("weight", loaded, c.Width, 3, size, size)
	var bias *nn.Param
	if biased {
		bias = s.Param("bias", loaded, c.Width)
	}
	return func(p *nn.Pass, pixels *nn.Node) *nn.Node {
		images, side := nn.Dims(pixels)[0], nn.Dims(pixels)[1]/size
		whole := graph.AxisRangeFromStart(side * size)
		x := graph.Reshape(graph.Slice(pixels, graph.AxisRange(), whole, whole, graph.AxisRange()), images, side, size, side, size, 3)
		x = graph.Reshape(graph.TransposeAllAxes(x, 0, 1, 3, 5, 2, 4), images, side*side, -1) // [images, tokens, 3·size·size]
		x = p.Apply(x, weight)
		if bias != nil {
			x = graph.Add(x, nn.Along(x, p.Value(bias)))
		}
		return x
	}
}

// withClass puts a learned token before the others.
func withClass(class, tokens *nn.Node) *nn.Node {
	class = graph.BroadcastToDims(graph.Reshape(class, 1, 1, -1), nn.Dims(tokens)[0], 1, nn.Dims(tokens)[2])
	return graph.Concatenate([]*nn.Node{class, tokens}, 1)
}

// splitClass returns the class token, [images, width], and the others.
func splitClass(x *nn.Node) (class, regions *nn.Node) {
	return graph.Squeeze(graph.SliceAxis(x, 1, graph.AxisElem(0)), 1), graph.SliceAxis(x, 1, graph.AxisRangeToEnd(1))
}

// blockNames are what a weights file calls the parts of a block.
type blockNames struct {
	norm1, norm2, query, key, value, out string
	scale1, scale2                       string // of each branch, in a model that scales them
}

var clipNames = blockNames{
	norm1: "layer_norm1", norm2: "layer_norm2",
	query: "self_attn.q_proj", key: "self_attn.k_proj", value: "self_attn.v_proj", out: "self_attn.out_proj",
}

// blocks lists the model's blocks over so many tokens. at gives each one's scope.
func (c vitConfig) blocks(tokens int, names blockNames, at func(s nn.Scope, index int) nn.Scope) []block {
	blocks := make([]block, c.Layers)
	for i := range blocks {
		blocks[i] = block{[]int{tokens, c.Width}, func(s nn.Scope) layer { return c.block(at(s, i), names).layer }}
	}
	return blocks
}

// A vitBlock is self-attention and then a feed-forward layer, each after a norm.
type vitBlock struct {
	norm1, norm2           nn.LayerNorm
	query, key, value, out nn.Linear
	scale1, scale2, mlp    layer
	heads                  int
}

func (c vitConfig) block(s nn.Scope, names blockNames) vitBlock {
	square := func(name string) nn.Linear { return nn.NewLinear(s.In(name), c.Width, c.Width) }
	return vitBlock{
		norm1: c.norm(s.In(names.norm1)), norm2: c.norm(s.In(names.norm2)),
		query: square(names.query), key: square(names.key), value: square(names.value), out: square(names.out),
		scale1: c.scale(s, names.scale1), scale2: c.scale(s, names.scale2), mlp: c.mlp(s.In("mlp")), heads: c.Heads,
	}
}

func (b vitBlock) layer(p *nn.Pass, x *nn.Node) *nn.Node { return b.forward(p, x, nil) }

// forward takes sizes, unless it is nil, as the number of patches that each token stands for, [images, tokens].
func (b vitBlock) forward(p *nn.Pass, x, sizes *nn.Node) *nn.Node {
	return b.forwardOnly(p, x, sizes, func(all *nn.Node) *nn.Node { return all })
}

// forwardOnly is forward for the tokens that wanted takes of all. The others serve only as keys and values.
func (b vitBlock) forwardOnly(p *nn.Pass, x, sizes *nn.Node, wanted func(all *nn.Node) *nn.Node) *nn.Node {
	normed := b.norm1.Forward(p, x)
	heads := func(l nn.Linear, of *nn.Node) *nn.Node { return nn.SplitHeads(l.Forward(p, of), b.heads) }
	x = graph.Add(wanted(x), b.scale1(p, b.out.Forward(p, attend(p, heads(b.query, wanted(normed)), heads(b.key, normed), heads(b.value, normed), sizes))))
	return graph.Add(x, b.scale2(p, b.mlp(p, b.norm2.Forward(p, x))))
}

// attend is [nn.Attend], where a key may count as several. The scores of hundreds of tokens overflow a processor's
// cache, so for a tower it takes a head at a time, and divides after the mixing, where there are fewer values.
func attend(p *nn.Pass, query, key, value, sizes *nn.Node) *nn.Node {
	images, heads, tokens, size := nn.Dims(query)[0], nn.Dims(query)[1], nn.Dims(query)[2], nn.Dims(query)[3]
	if sizes == nil && (images > 1 || tokens < 1024) {
		mixed, _ := nn.Attend(p, query, key, value, nil, 0)
		return mixed
	}
	query = graph.DivScalar(query, math.Sqrt(float64(size)))
	mixed := make([]*nn.Node, heads)
	for h := range mixed {
		head := func(x *nn.Node) *nn.Node {
			return graph.Reshape(graph.SliceAxis(x, 1, graph.AxisElem(h)), images, tokens, size)
		}
		scores := graph.Einsum("iqd,ikd->iqk", head(query), head(key))
		weights := graph.Exp(graph.Sub(scores, graph.StopGradient(graph.ReduceAndKeep(scores, graph.ReduceMax, 2))))
		if sizes != nil { // as if its logarithm were added to the scores
			weights = graph.Mul(weights, graph.InsertAxes(sizes, 1))
		}
		mixed[h] = graph.Div(graph.Einsum("iqk,ikd->iqd", weights, head(value)), graph.ReduceAndKeep(weights, graph.ReduceSum, 2))
	}
	return graph.Concatenate(mixed, 2)
}

func (c vitConfig) norm(s nn.Scope) nn.LayerNorm { return nn.NewLayerNorm(s, c.Width, c.Epsilon) }

func (c vitConfig) scale(s nn.Scope, name string) layer {
	if name == "" {
		return func(_ *nn.Pass, x *nn.Node) *nn.Node { return x }
	}
	factors := s.Param(name, loaded, c.Width)
	return func(p *nn.Pass, x *nn.Node) *nn.Node { return graph.Mul(x, nn.Along(x, p.Value(factors))) }
}

func (c vitConfig) mlp(s nn.Scope) layer {
	up, down := nn.NewLinear(s.In("fc1"), c.Width, c.FeedForward), nn.NewLinear(s.In("fc2"), c.FeedForward, c.Width)
	return func(p *nn.Pass, x *nn.Node) *nn.Node {
		return down.Forward(p, activations[c.Activation](up.Forward(p, x)))
	}
}
