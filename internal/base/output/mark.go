package output

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/fileio"
)

// MarkPath returns an output's mark, a hidden file beside it that has its SHA-256. It lies
// there, and not in the cache, so that it goes with a folder that is moved,
// copied or shared. Each file has its own, so that writers need no lock.
func MarkPath(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".caplab")
}

// IsOwn reports whether the file at path is an output that has not been changed
// since. For a file that never was an output, it costs one failed system call.
func IsOwn(path string) bool {
	marked := readMark(path)
	if marked == nil || !isRegular(path) {
		return false
	}
	present, err := fileio.Digest(path)
	return err == nil && slices.Contains(marked, present)
}

func readMark(path string) (digests []string) {
	if !isRegular(MarkPath(path)) {
		return nil
	}
	content, _ := os.ReadFile(MarkPath(path)) // one that cannot be read vouches for nothing
	return strings.Fields(string(content))
}

func writeMark(path string, digests ...string) error {
	return fileio.Copy(MarkPath(path), strings.NewReader(strings.TrimSpace(strings.Join(digests, "\n"))+"\n"))
}

func isRegular(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}
