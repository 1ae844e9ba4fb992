package bertscore

import (
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/nn"
)

// The sizes of DistilBERT (Sanh et al., 2019), of whose six layers BERTScore uses five.
const (
	width       = 768
	heads       = 12
	feedForward = 3072
	layers      = 5
	epsilon     = 1e-12
)

type distilBERT struct {
	words, positions *nn.Param
	norm             nn.LayerNorm
	layers           []layer
}

type layer struct {
	query, key, value, out, up, down nn.Linear
	attentionNorm, outputNorm        nn.LayerNorm
}

func newDistilBERT(s nn.Scope, vocabulary int) distilBERT {
	d := distilBERT{
		words:     s.Param("embeddings.word_embeddings.weight", nn.Constant(0), vocabulary, width),
		positions: s.Param("embeddings.position_embeddings.weight", nn.Constant(0), maxTokens, width),
		norm:      nn.NewLayerNorm(s.In("embeddings.LayerNorm"), width, epsilon),
	}
	for i := range layers {
		s := s.At("transformer.layer", i)
		square := func(name string) nn.Linear { return nn.NewLinear(s.In("attention").In(name), width, width) }
		d.layers = append(d.layers, layer{
			query: square("q_lin"), key: square("k_lin"), value: square("v_lin"), out: square("out_lin"),
			up:            nn.NewLinear(s.In("ffn.lin1"), width, feedForward),
			down:          nn.NewLinear(s.In("ffn.lin2"), feedForward, width),
			attentionNorm: nn.NewLayerNorm(s.In("sa_layer_norm"), width, epsilon),
			outputNorm:    nn.NewLayerNorm(s.In("output_layer_norm"), width, epsilon),
		})
	}
	return d
}

// forward takes ids, [sentences, time], padded with zeros, to vectors of unit
// length, [sentences, time, width].
func (d distilBERT) forward(p *nn.Pass, ids *nn.Node) *nn.Node {
	x := nn.Embed(p, d.words, ids)
	places := graph.SliceAxis(p.Value(d.positions), 0, graph.AxisRangeFromStart(nn.Dims(ids)[1]))
	x = d.norm.Forward(p, graph.Add(x, nn.Along(x, places)))
	visible := graph.InsertAxes(graph.IsPositive(ids), 1, 1) // [sentences, 1, 1, time]
	for _, l := range d.layers {
		split := func(linear nn.Linear) *nn.Node { return nn.SplitHeads(linear.Forward(p, x), heads) }
		mixed, _ := nn.Attend(p, split(l.query), split(l.key), split(l.value), visible, 0)
		x = l.attentionNorm.Forward(p, graph.Add(x, l.out.Forward(p, mixed)))
		x = l.outputNorm.Forward(p, graph.Add(x, l.down.Forward(p, nn.GELU(l.up.Forward(p, x)))))
	}
	return graph.L2Normalize(x, -1)
}
