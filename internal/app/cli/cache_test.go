package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/app/rehearsal"
	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/testenv"
)

func TestCacheShowsAndPrunesItsParts(t *testing.T) {
	root := t.TempDir()
	t.Setenv(cache.Env, root)
	hash := strings.Repeat("0", 64)
	program := testenv.Write(t, root, "programs/"+hash, make([]byte, 3000))
	caption := testenv.Write(t, root, filepath.Join("captions", hash[:24], "00", hash), make([]byte, 1000))
	require.Regexp(t, `(?s)programs +3.0 kB.*captions +1.0 kB.*all +4.0 kB`, caplab("cache").stdout)

	for args, says := range map[string]string{
		"": "--older-than or --max-size", "--older-than soon": "such as 30d", "--max-size 10": "with its unit", "weights --max-size 0": `no part "weights"`,
	} {
		require.Contains(t, caplab(strings.Fields("cache prune "+args)...).stderr, says)
	}
	require.Equal(t, pruned{0, 0, 4000}, asJSON[pruned](t, "cache", "prune", "--older-than", "1.5d"))
	require.Equal(t, pruned{2, 4000, 0}, asJSON[pruned](t, "cache", "prune", "--max-size", "0", "--dry-run"))
	require.Equal(t, pruned{1, 3000, 0}, asJSON[pruned](t, "cache", "prune", "programs", "--max-size", "2kB"))
	require.NoFileExists(t, program)
	require.FileExists(t, caption)
}

func TestEveryProgramCompilesForAGPU(t *testing.T) {
	require.Contains(t, caplab("doctor", "--compile-for", "abacus").stderr, "it knows h100")
	cases, asked := os.LookupEnv("CAPLAB_TEST_H100")
	if !asked {
		t.Skip("set CAPLAB_TEST_H100 to all, or to some of doctor's cases; it downloads the CUDA plugin")
	} else if cases == "all" {
		cases = strings.Join(rehearsal.Cases(), " ")
	}
	var compiled []string
	for _, result := range asJSON[[]rehearsal.Result](t, strings.Fields("doctor --compile-for h100 "+cases)...) {
		t.Logf("%+v", result)
		require.Positive(t, result.Memory)
		compiled = append(compiled, result.Case)
	}
	require.Subset(t, compiled, strings.Fields(cases))
}
