package fileio

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Map returns a file's content without copying it. That stays valid until
// [Unmap], as long as the file is only ever replaced, and not changed in place.
func Map(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return nil, err
	}
	content, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return content, nil
}

// Unmap releases what [Map] returned.
func Unmap(content []byte) {
	_ = unix.Munmap(content) // it fails only for an empty file, which was never mapped
}
