package device

/*
#include <limits.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

// XLA allocates its scratch memory, hundreds of megabytes, anew for each call.
// glibc maps and unmaps blocks of that size, and the page faults then take a
// sixth of a training step. It keeps them for reuse only in its first arena,
// which a thread leaves unless told before it starts: hence a constructor.
__attribute__((constructor)) static void prepare_heap(void) {
#ifdef __GLIBC__
	if (getenv("MALLOC_ARENA_MAX") != NULL) {
		return;
	}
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
*/
import "C"
