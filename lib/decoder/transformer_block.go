package decoder

import (
	"cmp"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/model/packing"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// A block is one layer of the Transformer's decoder.
type block struct {
	self                         selfAttention
	cross                        crossAttention
	mlp                          mlp
	selfNorm, crossNorm, mlpNorm residual
}

// forward takes and returns x as [words, width]. It also returns the weights of
// the attention to the image, [images, heads, captions·time, 1+cells], if there is a grid.
func (b block) forward(p *nn.Pass, batch packing.Batch, x *nn.Node, image Memory, cache *nn.KVCache) (_, weights *nn.Node) {
	x = b.selfNorm.add(p, x, b.self.forward(p, batch, b.selfNorm.input(p, x), cache))
	seen, weights := b.cross.forward(p, batch, b.crossNorm.input(p, x), image)
	x = b.crossNorm.add(p, x, seen)
	return b.mlpNorm.add(p, x, b.mlp.forward(p, b.mlpNorm.input(p, x))), weights
}

func newBlock(s nn.Scope, o experiment.Transformer, grid bool) block {
	square := func(name string) nn.Linear { return nn.NewLinear(s.In(name), o.Width, o.Width) }
	norm := func(name string) residual {
		return residual{nn.NewLayerNorm(s.In(name), o.Width, normEpsilon), o.Norm == "pre", o.Norm == "post", o.Dropout}
	}
	inner, activate := cmp.Or(o.FeedForward, 4*o.Width), nn.GELU
	if o.Activation == "relu" {
		activate = nn.ReLU
	}
	b := block{
		self:     selfAttention{square("self.query"), square("self.key"), square("self.value"), square("self.out"), o.Heads, o.Dropout},
		cross:    crossAttention{value: square("cross.value"), out: square("cross.out"), heads: o.Heads, dropout: o.Dropout, grid: grid},
		mlp:      mlp{nn.NewLinear(s.In("up"), o.Width, inner), nn.NewLinear(s.In("down"), inner, o.Width), activate, o.Dropout},
		selfNorm: norm("self_norm"), mlpNorm: norm("feed_norm"), crossNorm: residual{dropout: o.Dropout},
	}
	if grid || o.Norm == "post" { // before the attention, it would serve only the queries
		b.crossNorm = norm("cross_norm")
	}
	if grid {
		b.cross.query, b.cross.key = square("cross.query"), square("cross.key")
	}
	return b
}

// A residual is the connection around a part of a block, with its norm before the part or after the sum.
type residual struct {
	norm      nn.LayerNorm
	pre, post bool
	dropout   float64
}

func (r residual) input(p *nn.Pass, x *nn.Node) *nn.Node {
	if r.pre {
		return r.norm.Forward(p, x)
	}
	return x
}

func (r residual) add(p *nn.Pass, x, change *nn.Node) *nn.Node {
	if x = graph.Add(x, p.Dropout(change, r.dropout)); r.post {
		return r.norm.Forward(p, x)
	}
	return x
}

type selfAttention struct {
	query, key, value, out nn.Linear
	heads                  int
	dropout                float64
}

func (a selfAttention) forward(p *nn.Pass, batch packing.Batch, x *nn.Node, cache *nn.KVCache) *nn.Node {
	all := batch.ByCaption(nn.HeadByHead(p, x, a.heads, a.query, a.key, a.value))
	return a.out.Forward(p, batch.Pack(nn.SelfAttend(p, all, a.heads, cache, a.dropout)))
}

type crossAttention struct {
	query, key, value, out nn.Linear
	heads                  int
	dropout                float64
	grid                   bool
}

// prepare returns the keys and values of an image's tokens. Attention over a
// single token gives that token whatever the query, so with no grid it returns the output itself.
func (a crossAttention) prepare(p *nn.Pass, tokens *nn.Node) Memory {
	values := a.value.Forward(p, tokens)
	if !a.grid {
		return Memory{a.out.Forward(p, values)}
	}
	return Memory{nn.SplitHeads(a.key.Forward(p, tokens), a.heads), nn.SplitHeads(values, a.heads)}
}

func (a crossAttention) forward(p *nn.Pass, batch packing.Batch, x *nn.Node, image Memory) (_, weights *nn.Node) {
	if !a.grid {
		return batch.Pack(graph.BroadcastToDims(image[0], batch.Images, batch.Captions*batch.Time, nn.Dims(x)[1])), nil
	}
	queries, keys, values := nn.SplitHeads(batch.ByImage(a.query.Forward(p, x)), a.heads), image[0], image[1]
	mixed, weights := nn.Attend(p, queries, keys, values, nil, a.dropout)
	return a.out.Forward(p, batch.Pack(mixed)), weights
}

type mlp struct {
	up, down nn.Linear
	activate func(*nn.Node) *nn.Node
	dropout  float64
}

func (m mlp) forward(p *nn.Pass, x *nn.Node) *nn.Node {
	return m.down.Forward(p, p.Dropout(m.activate(m.up.Forward(p, x)), m.dropout))
}
