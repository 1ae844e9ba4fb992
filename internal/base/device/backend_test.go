package device

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gomlx/gomlx/backends"
	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/gomlx/gomlx/pkg/core/shapes"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/cache"
)

func open(t *testing.T, request string) (*Client, *backend) {
	t.Helper()
	client, err := Open(t.Context(), request, 1, nil)
	require.NoError(t, err)
	return client, client.Backend.(*backend)
}

// A spy keeps the builder that it last handed out.
type spy struct {
	*backend
	last builder
}

func (s *spy) Builder(name string) backends.Builder {
	s.last = s.backend.Builder(name).(builder)
	return s.last
}

// The CPU plugin stands in for the GPU's, and compiles what that would be sent.
func TestFloat32ProductsAskForFullPrecisionOnAGPU(t *testing.T) {
	_, cpu := open(t, CPU)
	for kind, want := range map[string]int{CUDA: 4, CPU: 0} {
		watched := &spy{backend: &backend{Backend: cpu.Backend, kind: kind}}
		g := graph.NewGraph(watched, "test")
		x := graph.Parameter(g, "x", shapes.Make(dtypes.Float32, 2, 2, 2, 2))
		convolved := graph.Convolve(x, x).Done()
		matrix := graph.Reshape(x, 4, 4)
		narrow := graph.ConvertDType(matrix, dtypes.BFloat16)
		g.Compile(graph.Gradient(graph.ReduceAllSum(convolved), x)[0], graph.MatMul(matrix, matrix), graph.MatMul(narrow, narrow))
		text, err := watched.last.program().Build()
		require.NoError(t, err)
		count := func(precision string) int { return strings.Count(string(text), "precision "+precision) / 2 }
		require.Equal(t, want, count("HIGHEST"), "a convolution, its two gradients and a product:\n%s", text)
		require.Equal(t, 5-want, count("DEFAULT"))
	}
}

// Each plugin starts in a process of its own, which a flag that it lacks would end.
func TestAPluginGivenByItsPathHasXNNPACKOffIfItHasTheFlag(t *testing.T) {
	if path := os.Getenv("CAPLAB_TEST_PLUGIN"); path != "" {
		choice, opened := open(t, path)
		require.Equal(t, CPU, choice.Kind)
		_, err := graph.ExecOnce(opened, func(g *graph.Graph) *graph.Node { return graph.Const(g, float32(1)) })
		require.NoError(t, err)
		return
	}
	installed, _ := open(t, CPU)
	content, err := os.ReadFile(installed.Path)
	require.NoError(t, err)
	at := bytes.Index(content, []byte(xnnpackFlag+"\x00"))
	if at < 0 {
		t.Skip("this machine's plugin has no XNNPACK")
	}
	content[at] = 'y'
	lacking := filepath.Join(t.TempDir(), "lacking.so")
	require.NoError(t, os.WriteFile(lacking, content, 0o755))
	t.Setenv(cache.Env, t.TempDir())

	for path, want := range map[string]string{installed.Path: "--xla_cpu_use_xnnpack=false", lacking: ""} {
		choice, err := Choose(path)
		require.NoError(t, err)
		flags, err := choice.flags(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, flags)

		command := exec.Command(os.Args[0], "-test.run="+t.Name())
		command.Env = append(os.Environ(), "CAPLAB_TEST_PLUGIN="+path)
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
}
