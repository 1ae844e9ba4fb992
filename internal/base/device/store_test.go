package device

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/xlaplugin"
	"github.com/caplab/caplab/internal/testenv"
)

func TestAProgramIsCompiledAgainOnlyIfItsEntryIsNotSound(t *testing.T) {
	_, cpu := open(t, CPU)
	root := t.TempDir()
	t.Setenv(cache.Env, root)
	compiles := func(factor float32) int64 {
		before := xlaplugin.Compiles()
		result, err := graph.ExecOnce(cpu, func(x *graph.Node) *graph.Node { return graph.MulScalar(x, factor) }, []float32{1, 2})
		require.NoError(t, err)
		require.Equal(t, []float32{factor, 2 * factor}, result.Value())
		return xlaplugin.Compiles() - before
	}
	entries := func() []string {
		paths, err := filepath.Glob(filepath.Join(root, "programs", "*"))
		require.NoError(t, err)
		return paths
	}
	require.EqualValues(t, 1, compiles(5))
	foreign, err := os.ReadFile(entries()[0])
	require.NoError(t, err)
	require.NoError(t, os.Remove(entries()[0]))
	require.EqualValues(t, 1, compiles(3))
	require.Zero(t, compiles(3))

	flipped, err := os.ReadFile(entries()[0])
	require.NoError(t, err)
	flipped[len(flipped)/2] ^= 1
	for name, content := range map[string][]byte{"flipped": flipped, "cut": flipped[:len(flipped)/2], "empty": nil, "another program's": foreign} {
		require.NoError(t, os.WriteFile(entries()[0], content, 0o644))
		require.EqualValues(t, 1, compiles(3), name)
		require.Zero(t, compiles(3), name)
	}

	t.Setenv(cache.Env, testenv.Write(t, root, "a file, in which nothing can be written", ""))
	require.EqualValues(t, 1, compiles(7))
	require.Zero(t, compiles(7))
}

func TestTheKeyCoversThePluginTheFlagsAndTheGPU(t *testing.T) {
	dir := t.TempDir()
	t.Setenv(cache.Env, dir)
	one, other := testenv.Write(t, dir, "one.so", "1"), testenv.Write(t, dir, "other.so", "2")
	seen := map[string]bool{}
	for _, c := range []struct {
		choice Choice
		flags  string
	}{
		{Choice{Path: one}, ""}, {Choice{Path: other}, ""}, {Choice{Path: one}, "--xla_cpu_enable_fast_math=true"},
		{Choice{Path: one, driver: with(13000, t4)()}, ""}, {Choice{Path: one, driver: with(13000, a100)()}, ""}, {Choice{Path: one, driver: with(13010, a100)()}, ""},
	} {
		setting, err := c.choice.setting(t.Context(), c.flags, "device")
		require.NoError(t, err)
		require.NotContains(t, seen, setting)
		seen[setting] = true
	}
}
