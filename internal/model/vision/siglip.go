package vision

import (
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/nn"
)

var siglipBase = vitConfig{
	Width: 768, FeedForward: 3072, Layers: 12, Heads: 12, ImageSize: 224, PatchSize: 16,
	Activation: "gelu_pytorch_tanh", Epsilon: 1e-6,
}

// siglip is the image tower of SigLIP (Zhai et al., 2023): a vision Transformer
// with no class token, pooled by the attention of one learned query.
func siglip(files modelFiles, size int) (architecture, error) {
	c := siglipBase // the files list only what differs from it
	variant, err := c.readTower(files, size)
	if err != nil {
		return architecture{}, err
	}
	tower := func(s nn.Scope) nn.Scope { return files.within(s, "vision_model") }
	tokens := c.side() * c.side()
	return architecture{
		pooled: c.Width, width: c.Width, side: c.side(), variant: variant,
		stem:   func(s nn.Scope) layer { return c.siglipEmbeddings(tower(s)) },
		blocks: c.blocks(tokens, clipNames, func(s nn.Scope, i int) nn.Scope { return tower(s).At("encoder.layers", i) }),
		head: func(s nn.Scope) head {
			norm, pool := c.norm(tower(s).In("post_layernorm")), attentionPool(tower(s).In("head"), c)
			return func(p *nn.Pass, x *nn.Node) (pooled, regions *nn.Node) {
				regions = norm.Forward(p, x)
				return pool(p, regions), regions
			}
		},
	}, nil
}

// siglipEmbeddings takes pixels to patches with their learned positions.
func (c vitConfig) siglipEmbeddings(s nn.Scope) layer {
	s = s.In("embeddings")
	patches, positions := c.patches(s.In("patch_embedding"), true), s.Param("position_embedding.weight", loaded, c.side()*c.side(), c.Width)
	return func(p *nn.Pass, pixels *nn.Node) *nn.Node {
		x := patches(p, pixels)
		return graph.Add(x, nn.Along(x, p.Value(positions)))
	}
}

// attentionPool takes [images, tokens, width] to [images, width].
func attentionPool(s nn.Scope, c vitConfig) layer {
	probe := s.Param("probe", loaded, 1, 1, c.Width)
	// The maps to queries, keys and values are stacked in one weight and one bias.
	weight, bias := s.Param("attention.in_proj_weight", loaded, 3*c.Width, c.Width), s.Param("attention.in_proj_bias", loaded, 3*c.Width)
	out := nn.NewLinear(s.In("attention.out_proj"), c.Width, c.Width)
	norm, mlp := c.norm(s.In("layernorm")), c.mlp(s.In("mlp"))
	return func(p *nn.Pass, tokens *nn.Node) *nn.Node {
		images := nn.Dims(tokens)[0]
		weights, biases := graph.Split(p.Value(weight), 0, 3), graph.Split(p.Value(bias), 0, 3)
		heads := func(i int, x *nn.Node) *nn.Node {
			return nn.SplitHeads(graph.Add(p.Project(x, weights[i]), nn.Along(x, biases[i])), c.Heads)
		}
		query := graph.BroadcastToDims(p.Value(probe), images, 1, c.Width)
		mixed, _ := nn.Attend(p, heads(0, query), heads(1, tokens), heads(2, tokens), nil, 0)
		x := graph.Reshape(out.Forward(p, mixed), images, c.Width)
		return graph.Add(x, mlp(p, norm.Forward(p, x)))
	}
}
