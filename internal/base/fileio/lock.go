package fileio

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const lockRetry = 20 * time.Millisecond

// A FileLock is held by one process at a time, on all the machines that share its folder. The system's own lock
// decides within a machine, and is dropped when its process ends, however it ends. A [lease] decides among machines.
type FileLock struct {
	file  *os.File
	lease *lease
}

// Lock waits for the exclusive lock on the file at path, which it makes if need
// be. If ctx ends first, it returns ctx's error.
func Lock(ctx context.Context, path string) (*FileLock, error) {
	file, err := openLock(path)
	if err != nil {
		return nil, fmt.Errorf("cannot take a lock: %w", err)
	}
	lock := &FileLock{file: file}
	for ctx.Err() == nil {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		pause := lockRetry
		if err == nil {
			if lock.lease = takeLease(path); lock.lease != nil {
				return lock, nil
			}
			pause *= 10 // each try is a call to a file server
		} else if !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, unix.EINTR) {
			return nil, errors.Join(lockError(path, err), file.Close())
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return nil, errors.Join(ctx.Err(), lock.Close())
}

// Lost reports whether another machine has taken the lock over, as it does from a process that was stopped for a long while.
func (l *FileLock) Lost() bool { return l.lease.lost() }

// Close releases the lock.
func (l *FileLock) Close() error {
	if l.lease != nil {
		l.lease.release()
	}
	// Closing alone would leave it with a child process that is just starting.
	return errors.Join(unix.Flock(int(l.file.Fd()), unix.LOCK_UN), l.file.Close())
}

// Locked reports whether anyone holds the lock at path. It needs no permission to write.
func Locked(path string) bool {
	if holder, err := readLease(leasePath(path)); err == nil && holder.isLive() {
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer (&FileLock{file: file}).Close() //nolint:errcheck // nothing was written
	return errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// openLock opens the file for writing, without which NFS gives no exclusive lock.
func openLock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o666)
	if errors.Is(err, fs.ErrPermission) {
		// On a local disk it is enough to read another user's file.
		if readOnly, readErr := os.Open(path); readErr == nil {
			return readOnly, nil
		}
	}
	if err != nil {
		return nil, err
	}
	// Whoever may write in the folder must be able to take the lock, whatever
	// the umask of its maker. Only the file's owner can see to that.
	if folder, err := os.Stat(filepath.Dir(path)); err == nil {
		_ = file.Chown(-1, int(folder.Sys().(*syscall.Stat_t).Gid))
		_ = file.Chmod(folder.Mode().Perm()&0o666 | 0o600)
	}
	return file, nil
}

func lockError(path string, cause error) error {
	for _, unsupported := range []error{unix.ENOLCK, unix.ENOSYS, unix.ENOTSUP, unix.EOPNOTSUPP} {
		if errors.Is(cause, unsupported) {
			return fmt.Errorf("the file system of %s has no file locks (%w), which keep two processes from writing the same files; "+
				"use a folder on another file system, or have this one mounted with locks", filepath.Dir(path), cause)
		}
	}
	if errors.Is(cause, unix.EBADF) {
		return fmt.Errorf("cannot lock %s without permission to write it; its owner can give that with chmod g+w", path)
	}
	return fmt.Errorf("cannot lock %s: %w", path, cause)
}
