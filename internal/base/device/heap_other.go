//go:build !linux

package device

// Compile runs XLA's compiler. Only glibc's heap needs tidying after it.
func Compile(compile func()) { compile() }
