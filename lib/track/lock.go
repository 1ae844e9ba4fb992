package track

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/caplab/caplab/internal/base/fileio"
)

const lockFile = ".lock"

// isLocked reports whether a live process is writing the run.
func isLocked(dir string) bool { return fileio.Locked(filepath.Join(dir, lockFile)) }

// lockRun takes the lock that only one writer of a run can hold.
func lockRun(dir string) (*fileio.FileLock, error) {
	// A reader holds the lock for an instant, to see whether anyone else does.
	brief, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	lock, err := fileio.Lock(brief, filepath.Join(dir, lockFile))
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("run %s is being written by another process", filepath.Base(dir))
	}
	return lock, err
}

// checkLock keeps a writer that has been taken for dead from writing beside the one that took over.
func (w *Writer) checkLock() error {
	if w.lock.Lost() {
		return fmt.Errorf("run %s has been taken over on another machine, since this process was silent for over a minute", w.id)
	}
	return nil
}
