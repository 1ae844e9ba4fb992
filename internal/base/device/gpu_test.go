package device

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gomlx/go-xla/pkg/pjrt"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/testenv"
)

// mockDriver has a T4 and an A100. As NVIDIA's does, it finds none where CUDA_VISIBLE_DEVICES is empty.
const mockDriver = `
#include <stdio.h>
#include <stdlib.h>
int cuInit(unsigned flags) { const char *v = getenv("CUDA_VISIBLE_DEVICES"); return v != NULL && v[0] == 0 ? 100 : 0; }
int cuDriverGetVersion(int *version) { *version = 13010; return 0; }
int cuDeviceGetCount(int *count) { *count = 2; return 0; }
int cuDeviceGet(int *id, int ordinal) { *id = 10 + ordinal; return 0; }
int cuDeviceGetName(char *name, int size, int id) { snprintf(name, size, id == 10 ? "T4" : "A100"); return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int id) { *bytes = id == 10 ? 16e9 : 40e9; return 0; }
int cuDevicePrimaryCtxRetain(void **context, int id) { *context = (void *)(size_t)id; return 0; }
int cuDevicePrimaryCtxRelease_v2(int id) { return 0; }
static size_t current;
int cuCtxPushCurrent_v2(void *context) { current = (size_t)context; return 0; }
int cuCtxPopCurrent_v2(void **context) { return 0; }
int cuMemGetInfo_v2(size_t *free, size_t *total) { *free = current == 10 ? 9e9 : 2e9; return 0; }
int cuDeviceGetAttribute(int *value, int which, int id) { *value = which == 75 ? id - 3 : which == 76 && id == 10 ? 5 : 0; return 0; }
`

func TestTheDriverIsAskedForItsGPUs(t *testing.T) {
	if os.Getenv("CAPLAB_TEST_DRIVER") != "" {
		gpus, err := json.Marshal(askDriver().gpus)
		require.NoError(t, err)
		fmt.Printf("%d %s\n", askDriver().version, gpus)
		client := &Client{Backend: &backend{}, GPU: t4}
		require.Equal(t, []int64{9e9, 2e9}, []int64{client.FreeMemory(1), client.FreeMemory(2)})
		return
	} else if runtime.GOOS != "linux" {
		t.Skip("NVIDIA's driver is for Linux")
	}
	dir := t.TempDir()
	built, err := exec.Command("cc", "-shared", "-fPIC", "-o", filepath.Join(dir, "libcuda.so.1"), testenv.Write(t, dir, "mock.c", mockDriver)).CombinedOutput()
	require.NoError(t, err, "%s", built)
	both, err := json.Marshal([]GPU{t4, a100})
	require.NoError(t, err)
	for visible, want := range map[string]string{"0,1": "13010 " + string(both), "": "0 null"} {
		command := exec.Command(os.Args[0], "-test.run="+t.Name())
		command.Env = append(os.Environ(), "CAPLAB_TEST_DRIVER=1", "LD_LIBRARY_PATH="+dir, "CUDA_VISIBLE_DEVICES="+visible)
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		require.Contains(t, string(output), want+"\n")
	}
}

func TestWhatAGPUIsStartedWith(t *testing.T) {
	root := filepath.Join(t.TempDir(), `my "own" cache`)
	t.Setenv(cache.Env, root)
	choice, err := machine{"linux/amd64", with(13000, a100, t4, v100)}.choose("")
	require.NoError(t, err)
	dir, err := choice.plugin.dir()
	require.NoError(t, err)
	testenv.Write(t, dir, choice.plugin.library, repeatableFlag+"\x00"+toolkitFlag+"\x00"+tuningFlag+"\x00")
	builtins := testenv.Write(t, dir, "nvidia/cu13/lib/libnvrtc-builtins.so.13.0", "")

	flags, err := choice.flags(t.Context())
	require.NoError(t, err)
	tuning, err := filepath.Glob(filepath.Join(root, "programs", "tuning-*"))
	require.NoError(t, err)
	require.Len(t, tuning, 1, "XLA needs the folder to exist")
	require.Equal(t, fmt.Sprintf("--xla_gpu_exclude_nondeterministic_ops=true --xla_gpu_cuda_data_dir=%q --xla_gpu_per_fusion_autotune_cache_dir=%q",
		dir+"/nvidia/cu13", tuning[0]), flags)
	require.Equal(t, []string{builtins}, choice.libraries())

	_, options := clientOptions("plugin", CUDA, 2)
	require.Equal(t, pjrt.NamedValuesMap{"visible_devices": []int64{0, 1}, "preallocate": false, "memory_fraction": float32(0.95)}, options)
	require.NoError(t, choice.checkGPUs(2))
	require.ErrorContains(t, choice.checkGPUs(3), "V100 has compute capability 7.0")
	require.ErrorContains(t, choice.checkGPUs(4), "4 devices were asked for, and NVIDIA's driver shows 3")
	require.True(t, (&Client{GPU: a100}).HasBFloat16())
	require.False(t, (&Client{GPU: t4}).HasBFloat16())
}
