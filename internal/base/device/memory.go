package device

import (
	"fmt"
	"math"
	"runtime"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/mem"
	"golang.org/x/sys/unix"
)

// A TooLargeError says why a model is refused before it takes any memory.
type TooLargeError string

func (e TooLargeError) Error() string { return "the model is too large for this machine: " + string(e) }

// usableMemory is nine tenths of the machine's memory and swap, or of a lower
// limit that a container, a batch system or ulimit has set. The rest is left for
// the program and the system. What is free just now is no guide, as caches yield.
var usableMemory = sync.OnceValue(func() float64 {
	limit := math.Inf(1)
	if memory, err := mem.VirtualMemory(); err == nil && memory.Total > 0 {
		limit = float64(memory.Total + memory.SwapTotal)
	}
	if group, err := memlimit.FromCgroup(); err == nil {
		limit = min(limit, float64(group))
	}
	var process unix.Rlimit
	if runtime.GOOS == "linux" && unix.Getrlimit(unix.RLIMIT_AS, &process) == nil {
		limit = min(limit, float64(process.Cur))
	}
	return 0.9 * limit
})

// CheckMemory returns a [TooLargeError] if what is named needs more bytes than the machine can give.
func CheckMemory(bytes float64, what string) error {
	if bytes <= usableMemory() {
		return nil
	}
	size := func(bytes float64) string { return humanize.SIWithDigits(bytes, 1, "B") }
	return TooLargeError(fmt.Sprintf("%s needs at least %s of memory, and %s can be used; lower its width, its layers or the batch size",
		what, size(bytes), size(usableMemory())))
}
