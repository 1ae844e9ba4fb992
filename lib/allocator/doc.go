// Package allocator tunes the C heap for XLA, which makes training on a CPU
// faster. A program asks for that by importing it from its main package:
//
//	import _ "github.com/caplab/caplab/lib/allocator"
//
// The change holds for the whole process, so no other package of caplab makes it
// unasked. All threads then share one malloc arena, memory that is freed is kept for
// reuse, and 2 GB of addresses are reserved, unfilled, for huge pages.
//
// The caplab command imports it, and so do notebook cells, through the build tag
// caplab_allocator. It does nothing without glibc, or if MALLOC_ARENA_MAX is set. Nor does it on a
// machine with an NVIDIA GPU, unless CAPLAB_DEVICE is cpu.
package allocator
