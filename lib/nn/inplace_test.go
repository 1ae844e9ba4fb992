package nn

import (
	"testing"
	"unsafe"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/device"
)

func TestUpdatesAreMadeInPlaceAndSeeTheOldValues(t *testing.T) {
	cpu, err := Open(t.Context(), device.CPU, nil)
	require.NoError(t, err)
	scope := NewScope(0)
	a, b, unread := scope.Param("a", Constant(1), 1), scope.Param("b", Constant(1), 1), scope.Param("unread", Constant(0), 1)
	fibonacci := NewProgram(cpu, func(p *Pass, _ []*Node) []*Node {
		p.Update(a, p.Value(b))
		p.Update(b, graph.Neg(p.Value(b))) // the later update wins
		p.Update(b, graph.Add(p.Value(a), p.Value(b)))
		p.Update(unread, p.Value(a))
		return []*Node{p.Value(a)}
	})
	defer fibonacci.Close()

	places := map[unsafe.Pointer]bool{}
	for _, want := range []float32{1, 1, 2, 3, 5, 8} {
		got, err := fibonacci.Floats()
		require.NoError(t, err)
		require.Equal(t, []float32{want}, got)
		require.Equal(t, got, unread.Floats())

		buffer, err := b.value.Buffer(cpu.backend, 0)
		require.NoError(t, err)
		data, err := cpu.backend.BufferData(buffer)
		require.NoError(t, err)
		places[unsafe.Pointer(&data.([]float32)[0])] = true
	}
	require.Len(t, places, 1)
	require.Equal(t, []float32{21}, b.Floats())
}
