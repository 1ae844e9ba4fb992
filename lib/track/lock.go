package track

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const lockFile = ".lock"

// isLocked reports whether a live process is writing the run. The system
// drops the lock when the process ends, however it ends.
func isLocked(dir string) bool {
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// lockRun takes the lock that only one writer of a run can hold.
func lockRun(dir string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetPermissions(0o644))
	// A reader holds the lock for an instant, to see whether anyone else does.
	brief, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, err := lock.TryLockContext(brief, 10*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("run %s is being written by another process", filepath.Base(dir))
	}
	return lock, err
}
