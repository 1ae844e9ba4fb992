package allocator

import (
	"os"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/device"
)

func TestPlugsAreHeldOnlyBetweenCompilations(t *testing.T) {
	if _, set := os.LookupEnv("MALLOC_ARENA_MAX"); set {
		t.Skip("MALLOC_ARENA_MAX turns the plugs off")
	}
	client, err := device.Open(t.Context(), device.CPU, 1, nil)
	require.NoError(t, err)
	t.Setenv(cache.Env, t.TempDir()) // so that the program is really compiled
	g := graph.NewGraph(client.Backend, "holes")
	defer g.Finalize()
	x := graph.Parameter(g, "x", shapes.Make(dtypes.Float32, 32, 32))
	for range 20 {
		x = graph.Softmax(graph.MatMul(x, x))
	}

	device.Compile(func() { g.Compile(x) })
	require.NotNil(t, plugs)
	device.Compile(func() { require.Nil(t, plugs, "the compiler gets the memory back") })
	require.Panics(t, func() { device.Compile(func() { panic("a graph that does not compile") }) })
	require.NotNil(t, plugs)
}
