// Package search writes captions with a model, for many images at once: by beam
// search or by sampling, and then by likelihood or by consensus among what it found.
//
// The device runs the decoder one word at a time, keeping its state, and the
// choice among words is made in Go. Greedy search is beam search with one beam.
package search
