// Package search finds a model's likeliest caption, for many images at once.
//
// The device runs the decoder one word at a time, keeping its state, and the
// choice among words is made in Go. Greedy search is beam search with one beam.
package search
