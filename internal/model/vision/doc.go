// Package vision turns images into the features that a decoder reads.
//
// An [Encoder] has a frozen part, whose output for each image is a row in the
// cache, and a [Tail], which takes [Rows] on to [encoder.Features] as part of the
// trained model. For a frozen network the tail only standardises; for a
// fine-tuned one it is the last blocks; and the small convolutional encoder is
// all tail. [Precomputed] features stand in for the frozen part.
//
// SigLIP, CLIP, DINOv2 and ResNet load from the files that Hugging Face
// transformers saves, each with its own preprocessing.
package vision
