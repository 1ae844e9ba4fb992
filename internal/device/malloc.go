package device

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

static void keepFreedMemory(void) {
#ifdef __GLIBC__
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_ARENA_MAX, 1); // the other arenas cannot hold a block over 64 MB
	mallopt(M_TRIM_THRESHOLD, 1 << 30);
#endif
}
*/
import "C"

// keepFreedMemory has glibc reuse large blocks. By default it hands each back
// to the kernel, and XLA's CPU plugin, which allocates its buffers anew for
// every call, then spends a sixth of a training step on page faults.
func keepFreedMemory() { C.keepFreedMemory() }
