package fileio

import (
	"os"

	"golang.org/x/sys/unix"
)

// Exists reports whether there is anything at path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// IsDir reports whether path is a folder, or a link to one.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// IsFile reports whether path exists and is no folder.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// Writable reports whether this process may write to what is at path.
func Writable(path string) bool { return unix.Access(path, unix.W_OK) == nil }
