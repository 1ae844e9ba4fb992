package output

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/fileio"
)

// ErrInTheWay is what an error matches if force would have let the write go ahead.
var ErrInTheWay = errors.New("move it, or choose another name")

// Check tells, before long work is done, whether the files could be written. It
// is stricter than [Batch.Commit], which also passes a file that would not change.
func Check(force bool, paths ...string) (refused error) {
	for _, path := range paths {
		_, err := check(path, force, "")
		refused = errors.Join(refused, cmp.Or(err, CheckFolder(path)))
	}
	return refused
}

// CheckFolder tells whether a file could be made at path, by making one beside it.
// Permissions alone would not show a full disk, or one that is mounted read-only.
func CheckFolder(path string) error {
	dir := filepath.Dir(path)
	for !fileio.Exists(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	probe := partialIn(dir)
	defer os.RemoveAll(probe)
	if err := os.WriteFile(probe, []byte{0}, 0o600); err != nil {
		return cannotWrite(path, probe, err)
	}
	return nil
}

// check refuses to put content with the digest next at path, unless nothing of
// the user's would be lost. It returns the digest of the output that is there, if any.
func check(path string, force bool, next string) (replaced string, err error) {
	if exists, err := CheckKind(path, force); err != nil || !exists || force {
		return "", err
	}
	present, err := fileio.Digest(path)
	if err != nil {
		return "", fmt.Errorf("%w, so it may not be caplab's; %w", err, ErrInTheWay)
	}
	switch marked := readMark(path); {
	case present == next || slices.Contains(marked, present):
		return present, nil
	case marked != nil:
		return "", fmt.Errorf("%s has been changed since caplab wrote it; %w", path, ErrInTheWay)
	}
	return "", fmt.Errorf("%s exists, and caplab has no record of writing it; %w", path, ErrInTheWay)
}

// CheckKind refuses what is not an ordinary file.
func CheckKind(path string, force bool) (exists bool, err error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, cannotWrite(path, path, err)
	}
	absolute, err := filepath.Abs(path)
	switch {
	case err != nil:
		return true, err
	case info.IsDir():
		return true, fmt.Errorf("cannot write %s, as it is a folder", path)
	case filepath.Dir(absolute) == "/dev": // every other program needs /dev/null and /dev/stdout
		return true, fmt.Errorf("%s is one of the system's devices; name a file", path)
	case force || info.Mode().IsRegular():
		return true, nil
	case info.Mode()&fs.ModeSymlink != 0:
		return true, fmt.Errorf("%s is a link; %w", path, ErrInTheWay)
	}
	return true, fmt.Errorf("%s is a device, a pipe or a socket; %w", path, ErrInTheWay)
}
