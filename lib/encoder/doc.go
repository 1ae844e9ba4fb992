// Package encoder describes an image as a decoder receives it.
//
// An experiment's encoder settings choose the network that looks at the image:
// SigLIP, CLIP, DINOv2, ResNet, a small one that is trained from scratch, or
// features that were computed elsewhere. A decoder sees none of that. It is
// given [Features], which are one pooled vector for each image and, where
// encoder.grid is above 0, a vector for each cell of a square grid.
//
// A decoder learns their [Shape] when it is built, and sizes its layers by it:
//
//	image := nn.NewLinear(s.In("image"), sizes.Features.Pooled, width)
//
// Its Prepare method then reads the features:
//
//	return decoder.Memory{d.image.Forward(p, features.Pooled)}
package encoder
