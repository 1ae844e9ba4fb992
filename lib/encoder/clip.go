package encoder

import (
	"errors"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/textfile"
	"github.com/caplab/caplab/lib/nn"
)

// clip is the image tower of CLIP (Radford et al., 2021). Its pooled vector is
// the class token, projected into the space that it shares with text.
func clip(files modelFiles) (architecture, error) {
	// The files list only what differs from ViT-B/32.
	c := vitConfig{
		Width: 768, FeedForward: 3072, Layers: 12, Heads: 12, ImageSize: 224, PatchSize: 32,
		Activation: "quick_gelu", Epsilon: 1e-5,
	}
	joint := struct {
		Width int `json:"projection_dim"`
	}{512}
	processor := processorConfig{
		Size: 224, Filter: bicubic,
		Mean: [3]float32{0.48145466, 0.4578275, 0.40821073}, Deviation: [3]float32{0.26862954, 0.26130258, 0.27577711},
	}
	if err := c.readTower(files.config); err != nil {
		return architecture{}, err
	}
	if err := errors.Join(textfile.ReadJSON(files.config, &joint), textfile.ReadJSON(files.processor, &processor)); err != nil {
		return architecture{}, err
	}
	tokens := 1 + c.side()*c.side()
	return architecture{
		prepare: processor.preprocessing(c.ImageSize, int(processor.Size)),
		pooled:  joint.Width, width: c.Width, side: c.side(),
		stem: func(s nn.Scope) layer {
			s = s.In("vision_model")
			patches, class := c.patches(s.In("embeddings.patch_embedding"), false), s.Param("embeddings.class_embedding", loaded, c.Width)
			places := s.Param("embeddings.position_embedding.weight", loaded, tokens, c.Width)
			norm := c.norm(s.In("pre_layrnorm")) // so spelt in every file
			return func(p *nn.Pass, pixels *nn.Node) *nn.Node {
				x := withClass(p.Value(class), patches(p, pixels))
				return norm.Forward(p, graph.Add(x, nn.Along(x, p.Value(places))))
			}
		},
		blocks: c.blocks(tokens, clipNames, func(s nn.Scope, i int) nn.Scope { return s.At("vision_model.encoder.layers", i) }),
		head: func(s nn.Scope) head {
			norm := c.norm(s.In("vision_model.post_layernorm"))
			projection := nn.Linear{Weight: s.Param("visual_projection.weight", loaded, joint.Width, c.Width)}
			return func(p *nn.Pass, x *nn.Node) (pooled, regions *nn.Node) {
				class, regions := splitClass(x)
				return projection.Forward(p, norm.Forward(p, class)), regions
			}
		},
	}, nil
}
