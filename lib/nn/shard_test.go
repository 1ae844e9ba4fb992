package nn

import (
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"
)

func TestEachDeviceGetsAPartOfTheBatchAndKeepsTheParameters(t *testing.T) {
	two, err := OpenSeveral(t.Context(), "cpu", 2, nil)
	require.NoError(t, err)
	sum := NewScope(0).Param("sum", Constant(100))
	add := func(p *Pass, in []*Node) []*Node {
		p.Update(sum, graph.Add(p.Value(sum), graph.ReduceAllSum(in[0])))
		return []*Node{graph.Add(in[0], p.Updated(sum))}
	}
	program := NewProgram(two, add).Sharded()
	defer program.Close()
	got, err := program.Floats(NewTensor([]float32{1, 2, 3, 4}, 4))
	require.NoError(t, err)
	require.Equal(t, []float32{111, 112, 113, 114}, got)
	require.Len(t, sum.value.each, 2)
	require.Equal(t, []float32{110}, Floats(sum.value.each[1]))
	for _, pass := range program.compiled {
		require.Equal(t, []float32{3, 4}, Floats(pass.sharding.split(0, NewTensor([]float32{1, 2, 3, 4}, 4))[1]))
	}

	got, err = program.Floats(NewTensor([]float32{5}, 1))
	require.NoError(t, err)
	require.Equal(t, []float32{120}, got, "what does not divide runs on the first")

	loop := NewLoop(two, add).Sharded()
	defer loop.Close()
	turns, err := Turns(3, [][]*Tensor{{NewTensor([]float32{1, 2}, 2)}, {NewTensor([]float32{3, 4}, 2)}})
	require.NoError(t, err)
	got, err = loop.Floats(turns...)
	require.NoError(t, err)
	require.Equal(t, []float32{119, 120, 128, 129, 0, 0}, got)
	require.Equal(t, []float32{125}, sum.Floats())
}
