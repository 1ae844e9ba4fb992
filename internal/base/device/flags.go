package device

import (
	"bytes"
	"context"
	"os"

	"github.com/gomlx/gomlx/backends/xla"
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
)

// xnnpackFlag is turned off wherever a plugin has it. On AMD processors XLA gives some
// products to XNNPACK, which keeps a copy of a weight for as long as its address stays
// the same. A new weight that is put where an old one was is then ignored.
const xnnpackFlag = "xla_cpu_use_xnnpack"

// flags returns what the plugin needs in XLA_FLAGS. XLA ends the process at a flag
// that it lacks, and cannot be asked which it has, so the file is searched for the name.
func (c *Choice) flags(ctx context.Context) (string, error) {
	if c.Kind == CUDA {
		return "", nil
	}
	flags, err := cache.Remember(ctx, "xla-flags-1", []string{c.Path}, func(path string) (string, error) {
		content, err := fileio.Map(path)
		if err != nil {
			return "", err
		}
		defer fileio.Unmap(content)
		// A flag's name is a C string. That of an option which has no flag ends otherwise.
		if !bytes.Contains(content, []byte(xnnpackFlag+"\x00")) {
			return "", nil
		}
		return "--" + xnnpackFlag + "=false", nil
	})
	if err != nil {
		return "", err
	}
	return flags[0], nil
}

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
