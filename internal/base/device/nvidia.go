package device

/*
#cgo linux LDFLAGS: -ldl
#include <dlfcn.h>
#include <stddef.h>

typedef struct { char name[256]; int major, minor; size_t memory; } gpu;

// find_gpus asks NVIDIA's driver, which honours CUDA_VISIBLE_DEVICES, for its version and
// for up to *count GPUs. It returns the driver's error, or -1 where there is no driver.
static int find_gpus(int *version, gpu *gpus, int *count) {
	void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
	if (driver == NULL) {
		return -1;
	}
	int (*init)(unsigned) = dlsym(driver, "cuInit");
	int (*get_version)(int *) = dlsym(driver, "cuDriverGetVersion");
	int (*get_count)(int *) = dlsym(driver, "cuDeviceGetCount");
	int (*get)(int *, int) = dlsym(driver, "cuDeviceGet");
	int (*get_name)(char *, int, int) = dlsym(driver, "cuDeviceGetName");
	int (*get_attribute)(int *, int, int) = dlsym(driver, "cuDeviceGetAttribute");
	int (*get_memory)(size_t *, int) = dlsym(driver, "cuDeviceTotalMem_v2");
	if (!init || !get_version || !get_count || !get || !get_name || !get_attribute || !get_memory) {
		return -1;
	}
	const int capability_major = 75, capability_minor = 76;
	int error, all, id;
	if ((error = init(0)) || (error = get_version(version)) || (error = get_count(&all))) {
		return error;
	}
	*count = all < *count ? all : *count;
	for (gpu *g = gpus; g < gpus + *count; g++) {
		if ((error = get(&id, g - gpus)) || (error = get_name(g->name, sizeof g->name, id)) || (error = get_memory(&g->memory, id)) ||
			(error = get_attribute(&g->major, capability_major, id)) || (error = get_attribute(&g->minor, capability_minor, id))) {
			return error;
		}
	}
	return 0;
}

// free_memory asks how much of a GPU's no process has taken. The context that it needs is the one that XLA has open.
static int free_memory(int ordinal, size_t *free) {
	void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
	if (driver == NULL) {
		return -1;
	}
	int (*get)(int *, int) = dlsym(driver, "cuDeviceGet");
	int (*retain)(void **, int) = dlsym(driver, "cuDevicePrimaryCtxRetain");
	int (*release)(int) = dlsym(driver, "cuDevicePrimaryCtxRelease_v2");
	int (*push)(void *) = dlsym(driver, "cuCtxPushCurrent_v2");
	int (*pop)(void **) = dlsym(driver, "cuCtxPopCurrent_v2");
	int (*get_info)(size_t *, size_t *) = dlsym(driver, "cuMemGetInfo_v2");
	int error, id;
	void *context;
	size_t total;
	if (!get || !retain || !release || !push || !pop || !get_info || get(&id, ordinal) || retain(&context, id)) {
		return -1;
	}
	if (!(error = push(context))) {
		error = get_info(free, &total);
		pop(&context);
	}
	release(id);
	return error;
}
*/
import "C"

import (
	"fmt"
	"sync"
)

// A GPU is one of NVIDIA's.
type GPU struct {
	Name string `json:"name"`
	// Capability is ten times the compute capability, as in 75 for 7.5.
	Capability int   `json:"capability"`
	Memory     int64 `json:"memory"`
}

// A driver is what NVIDIA's has to say.
type driver struct {
	gpus    []GPU // those that this process may use
	version int   // of CUDA, as in 13000 for 13.0
	err     error
}

var askDriver = sync.OnceValue(func() (d driver) {
	const noDriver, stubLibrary, noDevice = -1, 34, 100
	var gpus [64]C.gpu
	version, count := C.int(0), C.int(len(gpus))
	switch code := C.find_gpus(&version, &gpus[0], &count); code {
	case noDriver, stubLibrary, noDevice:
	case 0:
		d.version = int(version)
		for _, g := range gpus[:count] {
			d.gpus = append(d.gpus, GPU{C.GoString(&g.name[0]), int(10*g.major + g.minor), int64(g.memory)})
		}
	default:
		d.err = fmt.Errorf("NVIDIA's driver does not start (CUDA error %d); check nvidia-smi, or %s", code, useCPU())
	}
	return d
})

// FreeMemory returns the least that any of the client's first count GPUs has free just now. It is 0 for a device of another kind.
func (c *Client) FreeMemory(count int) int64 {
	least := c.GPU.Memory
	for ordinal := 0; ordinal < count && least > 0 && c.Backend.(*backend).instead == nil; ordinal++ {
		var free C.size_t
		if C.free_memory(C.int(ordinal), &free) == 0 {
			least = min(least, int64(free))
		}
	}
	return least
}
