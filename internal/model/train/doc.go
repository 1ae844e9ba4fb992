// Package train fits a model to captions.
//
// [Fit] runs the epochs of a [Job], logs them to its run and keeps checkpoints
// there. Given a run that has a checkpoint, it goes on from that. The order of
// the examples and every dropout mask follow from the seed and the step alone,
// so on a CPU a resumed run ends with the same weights as an unbroken one.
package train
