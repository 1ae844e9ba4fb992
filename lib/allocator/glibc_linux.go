package allocator

/*
#include <limits.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool tuned;

// may_use_gpu reports whether NVIDIA's driver, or WSL2's way to it, is there and not ruled out.
static bool may_use_gpu(void) {
	const char *device = getenv("CAPLAB_DEVICE"), *visible = getenv("CUDA_VISIBLE_DEVICES");
	if ((device != NULL && strcmp(device, "cpu") == 0) || (visible != NULL && (visible[0] == '\0' || visible[0] == '-'))) {
		return false;
	}
	return (device != NULL && strcmp(device, "cuda") == 0) || access("/dev/nvidiactl", F_OK) == 0 || access("/usr/lib/wsl/lib/libcuda.so.1", F_OK) == 0;
}

// XLA allocates its scratch memory, hundreds of megabytes, anew for each call.
// glibc maps and unmaps blocks of that size, and the page faults then take a
// sixth of a training step. It keeps them for reuse only in its first arena,
// which a thread leaves unless told before it starts: hence a constructor.
// A GPU has no use for that, and its compiler's threads would queue for the one arena.
__attribute__((constructor)) static void prepare_heap(void) {
#ifdef __GLIBC__
	if (getenv("MALLOC_ARENA_MAX") != NULL || may_use_gpu()) {
		return;
	}
	tuned = true;
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, INT_MAX);

	// Products read their operands in strides, and so run faster on huge pages.
	// This marks the start of the heap for them, and touches none of it.
	const size_t huge = 2 << 20, size = 1000 * huge;
	void *start;
	if (posix_memalign(&start, huge, size) == 0) {
		madvise(start, size, MADV_HUGEPAGE);
		free(start);
	}
#endif
}

// A plug is a block that is taken only to fill a hole in the heap.
typedef struct plug { struct plug *next; } plug;

// unplug frees the first count plugs of a list, and returns the rest.
static plug *unplug(plug *list, int count) {
	for (; list != NULL && count > 0; count--) {
		plug *next = list->next;
		free(list);
		list = next;
	}
	return list;
}

// plug_holes returns plugs for the holes of 32 to 512 KiB. glibc hands out the
// smallest first, so a long row of neighbours means that only larger ones are left.
static plug *plug_holes(void) {
	const size_t size = 32 << 10;
	const int long_row = 16, most = 1 << 14;
	plug *list = NULL;
	int row = 0;
	for (int count = 0; tuned && row < long_row && count < most; count++) {
		plug *block = malloc(size);
		if (block == NULL) {
			break;
		}
		row = (uintptr_t)block - (uintptr_t)list < 2 * size ? row + 1 : 1;
		block->next = list;
		list = block;
	}
	return unplug(list, row);
}
*/
import "C"

import (
	"math"
	"sync"

	"github.com/caplab/caplab/internal/base/device"
)

var (
	plugsMu sync.Mutex
	plugs   *C.plug
)

func init() { device.Compile = compileAndTidy }

// compileAndTidy runs XLA's compiler, and tidies the heap after it.
//
// The compiler leaves thousands of holes there. Each block of a matrix product
// then has malloc search through them for its scratch memory, and gets a place
// that is not in the cache. So the holes are plugged until the compiler next runs.
func compileAndTidy(compile func()) {
	replug(false)
	defer replug(true)
	compile()
}

func replug(again bool) {
	plugsMu.Lock()
	defer plugsMu.Unlock()
	if plugs = C.unplug(plugs, math.MaxInt32); again {
		plugs = C.plug_holes()
	}
}
