// Package lab is the front door: it trains an experiment, evaluates a run, and
// loads a run to caption new images.
//
// Nothing is kept in memory between calls. Whatever was done before is found
// on disk, so a call can be repeated for next to nothing, and one that was
// interrupted goes on where it stopped.
package lab
