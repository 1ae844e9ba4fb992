// Package cache keeps what can be fetched or computed again: plugins, compiled programs,
// weights, language data, features and file hashes.
package cache

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/caplab/caplab/internal/base/fileio"
)

// Env names the variable that moves the cache.
const Env = "CAPLAB_CACHE"

// Root returns the cache's absolute path, whether or not it exists yet.
func Root() (string, error) {
	if root := os.Getenv(Env); root != "" {
		return filepath.Abs(root)
	}
	user, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no cache folder (%w); set %s", err, Env)
	}
	return filepath.Join(user, "caplab"), nil
}

// Dir returns a folder inside the cache, and makes it if need be.
func Dir(parts ...string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, filepath.Join(parts...))
	return dir, makeDir(dir)
}

func makeDir(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("cannot write to the cache (%w); set %s to another folder", err, Env)
	}
	return nil
}

// Build makes the file at path with write, unless it is there already.
func Build(ctx context.Context, path string, write func(io.Writer) error) error {
	return Once(ctx, path, func(partial string) error {
		file, err := os.Create(partial)
		if err != nil {
			return err
		}
		buffered := bufio.NewWriterSize(file, 1<<20)
		if err := write(buffered); err != nil {
			_ = file.Close() // the first error is the one to report
			return err
		}
		return errors.Join(buffered.Flush(), file.Sync(), file.Close())
	})
}

// Once has create make a file or folder under a temporary name and renames it
// to path, unless path exists. Of several processes that ask together, one
// does the work and the others wait for it.
func Once(ctx context.Context, path string, create func(partial string) error) error {
	return Ensure(ctx, path, nil, func() bool { return fileio.Exists(path) }, create)
}

// Ensure is [Once] for what can be checked: it makes path again if sound says
// that it is missing or damaged. That, and a wait for another process, are
// reported on status, which may be nil. The old copy stays until the new is whole.
func Ensure(ctx context.Context, path string, status io.Writer, sound func() bool, create func(partial string) error) error {
	if sound() {
		return nil
	}
	if status == nil {
		status = io.Discard
	}
	if err := cmp.Or(ctx.Err(), makeDir(filepath.Dir(path))); err != nil {
		return err
	}
	brief, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	lock, err := fileio.Lock(brief, path+".lock")
	if errors.Is(err, context.DeadlineExceeded) {
		fmt.Fprintf(status, "waiting for another process, which is fetching %s\n", path)
		lock, err = fileio.Lock(ctx, path+".lock")
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	if sound() {
		return nil
	}
	if err := ctx.Err(); err != nil { // which would have cut the check short
		return err
	}
	if fileio.Exists(path) {
		fmt.Fprintf(status, "%s is damaged, and will be fetched again\n", path)
	}
	// The name is fixed, so that what a killed process left is cleared by the next.
	partial := path + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := create(partial); err != nil {
		return errors.Join(err, os.RemoveAll(partial))
	}
	if fileio.IsDir(path) { // a rename replaces only a file
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return os.Rename(partial, path)
}

// Put writes a small entry whole or not at all. It does not wait for the disk,
// so after a power cut a reader may find the entry short, and must redo it.
func Put(path string, data []byte) error {
	if err := makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}
