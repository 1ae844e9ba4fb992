package device

/*
#include <limits.h>
#include <malloc.h>
#include <stdlib.h>

// XLA allocates its scratch memory, hundreds of megabytes, anew for each call.
// glibc maps and unmaps blocks of that size, and the page faults then take a
// sixth of a training step. It keeps them for reuse only in its first arena,
// which a thread leaves unless told before it starts: hence the constructor.
__attribute__((constructor)) static void keep_large_blocks(void) {
#ifdef __GLIBC__
	if (getenv("MALLOC_ARENA_MAX") == NULL) {
		mallopt(M_ARENA_MAX, 1);
		mallopt(M_MMAP_MAX, 0);
		mallopt(M_TRIM_THRESHOLD, INT_MAX);
	}
#endif
}
*/
import "C"
