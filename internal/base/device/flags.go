package device

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
)

const (
	// xnnpackFlag is turned off wherever a plugin has it. On AMD processors XLA gives some
	// products to XNNPACK, which keeps a copy of a weight for as long as its address stays
	// the same. A new weight that is put where an old one was is then ignored.
	xnnpackFlag = "xla_cpu_use_xnnpack"
	// Without repeatableFlag an embedding's gradient is summed in any order, and a seed does not repeat.
	repeatableFlag = "xla_gpu_exclude_nondeterministic_ops"
	// tritonFlag is turned off, which leaves products to cuBLAS. Under repeatableFlag XLA finds
	// no Triton kernel for them, and fails where it cannot time cuBLAS in its place.
	tritonFlag = "xla_gpu_enable_triton_gemm"
	// Without toolkitFlag, an older ptxas on PATH is preferred to the plugin's own.
	toolkitFlag = "xla_gpu_cuda_data_dir"
	// Without tuningFlag, every process times its products' kernels again.
	tuningFlag = "xla_gpu_per_fusion_autotune_cache_dir"
)

// flags returns what the plugin needs in XLA_FLAGS.
func (c Choice) flags(ctx context.Context) (string, error) {
	values := map[string]string{xnnpackFlag: "false"}
	if c.Kind == CUDA || c.Kind != CPU && len(c.driver.gpus) > 0 {
		build, err := cache.Hashes(ctx, c.Path)
		if err != nil {
			return "", err
		}
		values[repeatableFlag], values[tritonFlag] = "true", "false"
		if dir, err := cache.Dir("programs", "tuning-"+build[0][:24]); err == nil && fileio.Writable(dir) {
			values[tuningFlag] = quote(dir)
		}
		if fileio.IsDir(c.toolkit()) {
			values[toolkitFlag] = quote(c.toolkit())
		}
	}
	known, err := cache.Remember(ctx, "xla-flags-3", []string{c.Path}, knownFlags)
	if err != nil {
		return "", err
	}
	var flags []string
	for name := range strings.FieldsSeq(known[0]) {
		if value, ok := values[name]; ok {
			flags = append(flags, "--"+name+"="+value)
		}
	}
	return strings.Join(flags, " "), nil
}

// knownFlags lists those of our flags that a plugin has. XLA ends the process at one that
// it lacks, and cannot be asked which it has, so the file is searched for the names.
func knownFlags(path string) (string, error) {
	content, err := fileio.Map(path)
	if err != nil {
		return "", err
	}
	defer fileio.Unmap(content)
	return strings.Join(slices.DeleteFunc([]string{xnnpackFlag, repeatableFlag, tritonFlag, toolkitFlag, tuningFlag}, func(name string) bool {
		return !bytes.Contains(content, []byte(name+"\x00")) // a flag's name is a C string; that of an option with no flag ends otherwise
	}), " "), nil
}

func quote(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path) + `"`
}

// toolkit is where pip puts CUDA 13, from where it puts JAX's plugin.
func (c Choice) toolkit() string { return filepath.Join(c.Path, "..", "..", "..", "nvidia", "cu13") }

// libraries are those to load ahead of the plugin. NVRTC 13.0 does not look for its built-ins beside itself.
func (c Choice) libraries() []string {
	if path := filepath.Join(c.toolkit(), "lib", "libnvrtc-builtins.so.13.0"); fileio.IsFile(path) {
		return []string{path}
	}
	return nil
}

// withFlags calls start with flags ahead of the user's XLA_FLAGS, and tells it the whole. It then
// puts the variable back, since another build of XLA ends the process at a flag that it lacks.
func withFlags(flags string, start func(all string) error) error {
	const name = "XLA_FLAGS"
	users := os.Getenv(name)
	all := strings.TrimSpace(flags + " " + users)
	if err := os.Setenv(name, all); err != nil {
		return err
	}
	defer func() { _ = os.Setenv(name, users) }() // it has just been set, so it can be
	return start(all)
}
