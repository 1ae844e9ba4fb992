package nn

import (
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/tensors"
)

// A Node is a value in a computation that is being built. GoMLX's graph
// package has the operations on it.
type Node = graph.Node

// A Tensor is an array that goes into a [Program] or comes out of one.
type Tensor = tensors.Tensor

// NewTensor copies values into a tensor. With no dimensions it is a scalar.
func NewTensor[T float32 | int32 | uint32 | uint8](values []T, dims ...int) *Tensor {
	return tensors.FromFlatDataAndDimensions(values, dims...)
}

// Floats copies out the values of a float32 tensor.
func Floats(t *Tensor) []float32 { return tensors.MustCopyFlatData[float32](t) }

// Ints copies out the values of an int32 tensor.
func Ints(t *Tensor) []int32 { return tensors.MustCopyFlatData[int32](t) }

// Free releases tensors at once. The garbage collector cannot see the memory
// that they hold on a device, and so would get to them far too late.
func Free(list ...*Tensor) {
	for _, t := range list {
		if t != nil {
			_ = t.FinalizeAll() // fails only if the device has gone, and the memory with it
		}
	}
}

// Dims returns a node's dimensions, which the caller must not change.
func Dims(x *Node) []int { return x.Shape().Dimensions }
