package device

import (
	"os"

	"github.com/gomlx/gomlx/backends/xla"
	"github.com/gomlx/gomlx/pkg/core/graph"
)

// noXNNPACK is for the Linux CPU plugin. On AMD processors it gives some products to
// XNNPACK, which keeps a copy of a weight for as long as its address stays the same.
// A new weight that is put where an old one was is then ignored.
const noXNNPACK = "--xla_cpu_use_xnnpack=false"

// withFlags starts a plugin with flags ahead of the user's XLA_FLAGS. It then puts the
// variable back, since another build of XLA ends the process at a flag that it lacks.
func withFlags(flags string, start func() (*xla.Backend, error)) (*xla.Backend, error) {
	const name = "XLA_FLAGS"
	if flags == "" {
		return start()
	}
	users := os.Getenv(name)
	if err := os.Setenv(name, flags+" "+users); err != nil {
		return nil, err
	}
	defer func() { _ = os.Setenv(name, users) }() // it has just been set, so it can be
	backend, err := start()
	if err != nil {
		return nil, err
	}
	// XLA reads the variable once, by the time that it first compiles.
	result, err := graph.ExecOnce(backend, func(g *graph.Graph) *graph.Node { return graph.Const(g, float32(0)) })
	if err != nil {
		return nil, err
	}
	return backend, result.FinalizeAll()
}
