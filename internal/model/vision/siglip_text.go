package vision

import (
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/nn"
)

// SigLIPTextLength is how many ids SigLIP's text tower reads. It attends to the padding too.
const SigLIPTextLength = 64

// SigLIPText builds the text tower of SigLIP base, whose blocks are those of its
// image tower. It takes ids, [texts, 64], to the last token's vector, [texts, width].
func SigLIPText(s nn.Scope) func(p *nn.Pass, ids *nn.Node) *nn.Node {
	c, s := siglipBase, s.In("text_model")
	tokens := s.Param("embeddings.token_embedding.weight", loaded, 32000, c.Width)
	positions := s.Param("embeddings.position_embedding.weight", loaded, SigLIPTextLength, c.Width)
	var blocks []layer
	for i := range c.Layers {
		blocks = append(blocks, c.block(s.At("encoder.layers", i), clipNames).layer)
	}
	norm, head := c.norm(s.In("final_layer_norm")), nn.NewLinear(s.In("head"), c.Width, c.Width)
	return func(p *nn.Pass, ids *nn.Node) *nn.Node {
		x := nn.Embed(p, tokens, ids)
		x = graph.Add(x, nn.Along(x, p.Value(positions)))
		for _, block := range blocks {
			x = block(p, x)
		}
		return head.Forward(p, norm.Forward(p, graph.Squeeze(graph.SliceAxis(x, 1, graph.AxisElem(SigLIPTextLength-1)), 1)))
	}
}
