// Package packing lets a decoder spend its work on a batch's tokens, and none on the padding.
package packing

import (
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/model/gradient"
)

// A Packing says which of a batch's positions, [images, captions, time], hold
// tokens. The zero Packing takes every position for a token.
type Packing struct {
	// Positions has the flat position of each token, [tokens, 1]. Spare tokens may point anywhere.
	Positions *graph.Node
	// Tokens has each position's index in Positions, [positions, 1]. Padding may
	// point anywhere, since no token depends on the positions after it.
	Tokens *graph.Node
}

// SharingStart packs rows that all begin with the same tokens, so that those are read once. It serves where no gradient is taken.
func SharingStart(g *graph.Graph, rows, time, shared int) Packing {
	var positions, tokens []int32
	for i := range rows * time {
		if i >= time && i%time < shared {
			tokens = append(tokens, int32(i%time))
		} else {
			positions, tokens = append(positions, int32(i)), append(tokens, int32(len(positions)))
		}
	}
	column := func(values []int32) *graph.Node { return graph.Reshape(graph.Const(g, values), -1, 1) }
	return Packing{Positions: column(positions), Tokens: column(tokens)}
}

// A Batch is a packing with the dimensions of what it packs.
type Batch struct {
	Packing
	Images, Captions, Time int
}

// Of returns the batch of token ids, [images, captions, time].
func (p Packing) Of(ids *graph.Node) Batch {
	dims := ids.Shape().Dimensions
	return Batch{p, dims[0], dims[1], dims[2]}
}

// Pack takes [..., width], with a row for each position, to [tokens, width].
func (p Packing) Pack(x *graph.Node) *graph.Node {
	x = graph.Reshape(x, -1, x.Shape().Dim(-1))
	if p.Positions == nil {
		return x
	}
	return gradient.Reorder(x, p.Positions, p.Tokens)
}

// ByCaption undoes Pack, and returns [images·captions, time, width].
func (b Batch) ByCaption(x *graph.Node) *graph.Node {
	return graph.Reshape(b.unpack(x), b.Images*b.Captions, b.Time, -1)
}

// ByImage undoes Pack, and returns [images, captions·time, width].
func (b Batch) ByImage(x *graph.Node) *graph.Node {
	return graph.Reshape(b.unpack(x), b.Images, b.Captions*b.Time, -1)
}

func (p Packing) unpack(x *graph.Node) *graph.Node {
	if p.Positions == nil {
		return x
	}
	return gradient.Reorder(x, p.Tokens, p.Positions)
}
