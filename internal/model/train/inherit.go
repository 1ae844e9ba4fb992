package train

import (
	"fmt"
	"slices"

	"github.com/caplab/caplab/internal/model/captioner"
)

// Inherit gives a model, before it is fitted, the weights of a parent of the same architecture. The
// model may know more words, after the parent's, and may read captions of
// another length; what the parent lacks of those keeps its first values.
func Inherit(model, parent *captioner.Model) error {
	own, given := model.Params.Params(), parent.Params.Params()
	if len(own) != len(given) {
		return fmt.Errorf("its model has %d tensors, and this one has %d", len(given), len(own))
	}
	mayDiffer := func(to, from int) bool {
		return to == from || to == model.Sizes.Vocabulary && from == parent.Sizes.Vocabulary ||
			to == model.Sizes.Positions && from == parent.Sizes.Positions
	}
	for i, to := range own {
		from := given[i]
		if to.Name() != from.Name() || !slices.EqualFunc(to.Dims(), from.Dims(), mayDiffer) {
			return fmt.Errorf("its model has %s of %v where this one has %s of %v", from.Name(), from.Dims(), to.Name(), to.Dims())
		}
		values := to.Floats()
		overlay(values, to.Dims(), from.Floats(), from.Dims())
		to.Set(values)
	}
	return nil
}

// overlay copies the corner that two arrays of the same rank have in common.
func overlay(to []float32, toDims []int, from []float32, fromDims []int) {
	if len(toDims) <= 1 {
		copy(to, from)
		return
	}
	toStride, fromStride := len(to)/toDims[0], len(from)/fromDims[0]
	for i := range min(toDims[0], fromDims[0]) {
		overlay(to[i*toStride:][:toStride], toDims[1:], from[i*fromStride:][:fromStride], fromDims[1:])
	}
}
