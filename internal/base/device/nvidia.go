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
