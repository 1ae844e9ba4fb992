package vision

import (
	"cmp"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/lib/nn"
)

// clip is the image tower of CLIP (Radford et al., 2021). Its pooled vector is
// the class token, projected into the space that it shares with text where the
// weights have that projection.
func clip(files modelFiles, size int) (architecture, error) {
	// The files list only what differs from ViT-B/32.
	c := vitConfig{
		Width: 768, FeedForward: 3072, Layers: 12, Heads: 12, ImageSize: 224, PatchSize: 32,
		Activation: "quick_gelu", Epsilon: 1e-5,
	}
	joint := struct {
		Width int `json:"projection_dim"`
	}{512}
	variant, err := c.readTower(files, size)
	if err := cmp.Or(err, fileio.ParseJSONFile(files.config, &joint)); err != nil {
		return architecture{}, err
	}
	projected := files.has("visual_projection.weight")
	if !projected {
		joint.Width = c.Width
	}
	tower := func(s nn.Scope) nn.Scope { return files.within(s, "vision_model") }
	tokens := 1 + c.side()*c.side()
	return architecture{
		pooled: joint.Width, width: c.Width, side: c.side(), variant: variant,
		stem: func(s nn.Scope) layer {
			s = tower(s)
			patches, class := c.patches(s.In("embeddings.patch_embedding"), false), s.Param("embeddings.class_embedding", loaded, c.Width)
			positions := s.Param("embeddings.position_embedding.weight", loaded, tokens, c.Width)
			norm := c.norm(s.In("pre_layrnorm")) // so spelt in every file
			return func(p *nn.Pass, pixels *nn.Node) *nn.Node {
				x := withClass(p.Value(class), patches(p, pixels))
				return norm.Forward(p, graph.Add(x, nn.Along(x, p.Value(positions))))
			}
		},
		blocks: c.blocks(tokens, clipNames, func(s nn.Scope, i int) nn.Scope { return tower(s).At("encoder.layers", i) }),
		head: func(s nn.Scope) head {
			norm := c.norm(tower(s).In("post_layernorm"))
			project := func(_ *nn.Pass, x *nn.Node) *nn.Node { return x }
			if projected {
				project = nn.Linear{Weight: s.Param("visual_projection.weight", loaded, joint.Width, c.Width)}.Forward
			}
			return func(p *nn.Pass, x *nn.Node) (pooled, regions *nn.Node) {
				class, regions := splitClass(x)
				return project(p, norm.Forward(p, class)), regions
			}
		},
	}, nil
}
