package cli

import (
	"encoding/json"
	"errors"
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
	require.Contains(t, caplab("doctor", "--compile-for", "abacus").stderr, "it knows a100, h100, t4")
	cases, asked := os.LookupEnv("CAPLAB_TEST_GPUS")
	if !asked {
		t.Skip("set CAPLAB_TEST_GPUS to all, or to some of doctor's cases; it downloads the CUDA plugin")
	} else if cases == "all" {
		cases = strings.Join(rehearsal.Cases(), " ")
	}
	compile := func(args string, env ...string) (results []rehearsal.Result) {
		command := testenv.Caplab(t, strings.Fields("doctor --json --compile-for "+args)...)
		command.Env, command.Stderr = append(command.Env, env...), t.Output()
		printed, err := command.Output()
		require.NoError(t, errors.Join(err, json.Unmarshal(printed, &results)))
		return results
	}
	for _, gpus := range []string{"t4", "a100", "h100", "h100 --devices 2"} {
		var compiled []string
		for _, result := range compile(gpus + " " + cases) {
			require.Positive(t, result.Memory)
			compiled = append(compiled, result.Case)
		}
		require.Subset(t, compiled, strings.Fields(cases))
	}

	dump := t.TempDir()
	compile("h100 conv", "XLA_FLAGS=--xla_dump_to="+dump)
	steps, err := filepath.Glob(filepath.Join(dump, "*training*gpu_after_optimizations.txt"))
	require.NoError(t, err)
	require.NotEmpty(t, steps)
	for _, path := range steps {
		require.NotRegexp(t, ` sort\(|DeviceRadixSort`, contentOf(t, path), "a small Transformer's step")
	}
}
