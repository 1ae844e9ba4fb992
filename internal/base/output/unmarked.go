package output

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
)

// Sidecar captions are meant to be edited and trained on. A mark beside each would
// litter the folder and hide them from the data set, so their record is in the cache.

func recordOf(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	root, err := cache.Root()
	name := fmt.Sprintf("%x", sha256.Sum256([]byte(absolute)))
	return filepath.Join(root, "sidecars", name[:2], name), err
}

// MayWriteUnmarked reports whether nothing is at path, or only what [WriteUnmarked] left there.
func MayWriteUnmarked(path string) bool {
	if exists, err := checkKind(path, false); err != nil || !exists {
		return err == nil
	}
	record, recordErr := recordOf(path)
	written, readErr := os.ReadFile(record)
	present, err := digestOf(path)
	return cmp.Or(recordErr, readErr, err) == nil && string(written) == present
}

// WriteUnmarked writes a small output whole, whatever is there, and leaves no mark beside it.
func WriteUnmarked(path string, content []byte) error {
	record, err := recordOf(path)
	if err != nil {
		return err
	}
	if err := fileio.Copy(path, bytes.NewReader(content)); err != nil {
		return err
	}
	return cache.Put(record, fmt.Appendf(nil, "%x", sha256.Sum256(content)))
}
