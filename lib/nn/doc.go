// Package nn is the thin layer between caplab's models and GoMLX.
//
// A model is written in two parts. When it is built it makes its parameters in a
// [Scope], which names them by their path, for checkpoints:
//
//	words := s.Param("words", nn.Normal(1), vocabulary, width)
//	output := nn.NewLinear(s.In("output"), width, vocabulary)
//
// Its methods then describe a computation on values of type [Node], and read those
// parameters from a [Pass]. The operations are those of GoMLX's graph package:
//
//	logits := output.Forward(p, graph.Tanh(nn.Embed(p, words, ids)))
//
// That code runs once for each shape of input, to build a graph that XLA compiles.
// So it cannot look at a value, and a mistake in it is a panic, which [Try] turns
// into an error. Package lab does all of that for a registered decoder. To run a
// graph yourself, [Open] a device and make a [Program].
//
// Importing this package replaces GoMLX's gradient of matrix products, for the
// whole process, with an equal one that is many times faster.
package nn
