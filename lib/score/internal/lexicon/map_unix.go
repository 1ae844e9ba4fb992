//go:build unix

package lexicon

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// mapFile shares the file's pages with the system's cache instead of copying
// them. An index is never changed in place, so the view stays valid.
func mapFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return nil, err
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("mapping %s: %w", path, err)
	}
	return data, nil
}

func unmap(data []byte) { _ = unix.Munmap(data) }
