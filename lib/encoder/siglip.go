package encoder

import (
	"errors"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/nn"
)

// siglip is the image tower of SigLIP (Zhai et al., 2023): a vision Transformer
// with no class token, pooled by the attention of one learned query.
func siglip(config, preprocessor jsonFile) (architecture, error) {
	// The files list only what differs from the base model.
	c := vitConfig{
		Width: 768, FeedForward: 3072, Layers: 12, Heads: 12, ImageSize: 224, PatchSize: 16,
		Activation: "gelu_pytorch_tanh", Epsilon: 1e-6,
	}
	both := struct {
		*vitConfig            // a file of the image tower alone
		Vision     *vitConfig `json:"vision_config"`
	}{&c, &c}
	processor := struct {
		Mean      [3]float32 `json:"image_mean"`
		Deviation [3]float32 `json:"image_std"`
		Filter    filter     `json:"resample"`
	}{[3]float32{0.5, 0.5, 0.5}, [3]float32{0.5, 0.5, 0.5}, bicubic}
	if err := errors.Join(decodeInto(config, &both), decodeInto(preprocessor, &processor), c.check(config.path)); err != nil {
		return architecture{}, err
	}
	return architecture{
		prepare: preprocessing{size: c.ImageSize, filter: processor.Filter, mean: processor.Mean, deviation: processor.Deviation},
		pooled:  c.Width, width: c.Width, side: c.side(),
		build: func(s nn.Scope) network { return newSigLIP(s.In("vision_model"), c) },
	}, nil
}

type siglipNetwork struct {
	patches   patches
	positions *nn.Param
	blocks    []vitBlock
	norm      nn.LayerNorm
	pool      attentionPool
}

func newSigLIP(s nn.Scope, c vitConfig) siglipNetwork {
	n := siglipNetwork{
		patches:   newPatches(s.In("embeddings.patch_embedding"), c),
		positions: s.Param("embeddings.position_embedding.weight", nn.Constant(0), c.side()*c.side(), c.Width),
		norm:      nn.NewLayerNorm(s.In("post_layernorm"), c.Width, c.Epsilon),
		pool:      newAttentionPool(s.In("head"), c),
	}
	for i := range c.Layers {
		n.blocks = append(n.blocks, newViTBlock(s.At("encoder.layers", i), c))
	}
	return n
}

func (n siglipNetwork) forward(p *nn.Pass, pixels *nn.Node) (pooled, regions *nn.Node) {
	x := n.patches.forward(p, pixels) // [images, tokens, width]
	x = graph.Add(x, nn.Along(x, p.Value(n.positions)))
	for _, block := range n.blocks {
		x = block.forward(p, x)
	}
	regions = n.norm.Forward(p, x)
	return n.pool.forward(p, regions), regions
}

type attentionPool struct {
	heads int
	probe *nn.Param
	// The maps to queries, keys and values are stacked in one weight and one bias.
	weight, bias *nn.Param
	out          nn.Linear
	norm         nn.LayerNorm
	mlp          mlp
}

func newAttentionPool(s nn.Scope, c vitConfig) attentionPool {
	return attentionPool{
		heads:  c.Heads,
		probe:  s.Param("probe", nn.Constant(0), 1, 1, c.Width),
		weight: s.Param("attention.in_proj_weight", nn.Constant(0), 3*c.Width, c.Width),
		bias:   s.Param("attention.in_proj_bias", nn.Constant(0), 3*c.Width),
		out:    nn.NewLinear(s.In("attention.out_proj"), c.Width, c.Width),
		norm:   nn.NewLayerNorm(s.In("layernorm"), c.Width, c.Epsilon),
		mlp:    newMLP(s.In("mlp"), c),
	}
}

// forward takes [images, tokens, width] to [images, width].
func (a attentionPool) forward(p *nn.Pass, tokens *nn.Node) *nn.Node {
	images, width := nn.Dims(tokens)[0], nn.Dims(tokens)[2]
	weights, biases := graph.Split(p.Value(a.weight), 0, 3), graph.Split(p.Value(a.bias), 0, 3)
	heads := func(i int, x *nn.Node) *nn.Node {
		return nn.SplitHeads(graph.Add(nn.Project(x, weights[i]), nn.Along(x, biases[i])), a.heads)
	}
	probe := graph.BroadcastToDims(p.Value(a.probe), images, 1, width)
	mixed, _ := nn.Attend(p, heads(0, probe), heads(1, tokens), heads(2, tokens), nil, 0)
	x := graph.Reshape(a.out.Forward(p, mixed), images, width)
	return graph.Add(x, a.mlp.forward(p, a.norm.Forward(p, x)))
}
