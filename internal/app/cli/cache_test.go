package cli

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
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
	program := testenv.Write(t, root, "programs/"+hash, make([]byte, 3<<16))
	caption := testenv.Write(t, root, filepath.Join("captions", hash[:24]+".jsonl"), "{}\n")
	onDisk := func(path string) int64 {
		info, err := os.Stat(path)
		require.NoError(t, err)
		return info.Sys().(*syscall.Stat_t).Blocks * 512
	}
	large, small := onDisk(program), onDisk(caption)
	require.Greater(t, small, int64(3), "a small file takes a whole block")
	require.Regexp(t, "(?s)programs +"+size(large)+".*captions +"+size(small)+".*all +"+size(large+small), caplab("cache").stdout)

	for args, says := range map[string]string{
		"": "--older-than or --max-size", "--older-than soon": "such as 30d", "--max-size 10": "with its unit", "weights --max-size 0": `no part "weights"`,
	} {
		require.Contains(t, caplab(strings.Fields("cache prune "+args)...).stderr, says)
	}
	require.Equal(t, pruned{0, 0, large + small}, asJSON[pruned](t, "cache", "prune", "--older-than", "1.5d"))
	require.Equal(t, pruned{2, large + small, 0}, asJSON[pruned](t, "cache", "prune", "--max-size", "0", "--dry-run"))
	require.Equal(t, pruned{1, large, 0}, asJSON[pruned](t, "cache", "prune", "programs", "--max-size", "2kB"))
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
