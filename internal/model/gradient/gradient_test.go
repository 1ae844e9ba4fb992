package gradient_test

import (
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/model/gradient"
	"github.com/caplab/caplab/internal/testenv/xlatest"
)

func TestALookupsGradientAddsUpRepeatedRows(t *testing.T) {
	xlatest.CheckGradients(t, func(in []*graph.Node) *graph.Node {
		return gradient.Lookup(in[0], graph.Const(in[0].Graph(), [][]int32{{3, 0, 3}, {1, 3, 0}}))
	}, []int{5, 2})
}
