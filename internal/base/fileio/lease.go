package fileio

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// A holder renews its lease so often. One that it has not renewed for leaseLife, by the clock of the machine that looks, may be taken over.
const (
	renewEvery = 5 * time.Second
	leaseLife  = time.Minute
)

// A lease is a file beside a lock that names its holder. On GPFS, and on Lustre with localflock, flock succeeds
// on every node at once, but only one of them can create a file.
type lease struct {
	path, token string
	file        *os.File // nil where the folder takes no new file
}

// held has the tokens of this process's leases.
var held sync.Map

func leasePath(lock string) string {
	return filepath.Join(filepath.Dir(lock), "."+strings.TrimPrefix(filepath.Base(lock), ".")+".holder")
}

// A holder is what a lease says.
type holder struct {
	host, token string
	pid         int
	renewed     time.Time
}

// readLease opens the file, since on NFS only that fetches its time afresh.
func readLease(path string) (h holder, err error) {
	file, err := os.Open(path)
	if err != nil {
		return h, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		h.renewed = info.ModTime()
		_, _ = fmt.Fscan(io.LimitReader(file, 1024), &h.token, &h.pid, &h.host)
	}
	return h, err
}

func (h holder) isLive() bool {
	age := time.Since(h.renewed).Abs()
	switch host, _ := os.Hostname(); {
	case h.pid == 0: // a power cut has emptied it
		return false
	case age > leaseLife || h.host != host:
		return age <= leaseLife
	case h.pid == os.Getpid():
		_, ours := held.Load(h.token)
		return ours
	}
	status, err := (&process.Process{Pid: int32(h.pid)}).Status()
	return err == nil && !slices.Contains(status, process.Zombie)
}

// takeLease returns nil if another process has the lease of a lock.
func takeLease(lock string) *lease {
	path := leasePath(lock)
	clearDead(path)
	l, err := createLease(path)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil { // as in a folder that is read-only or full, where the system's lock must do
		if h, err := readLease(path); err == nil && h.isLive() {
			return nil
		}
		return &lease{path: path}
	}
	go l.renew()
	return l
}

// createLease links a finished file to path, unless one is there. So a lease always names its
// holder, and one that was killed at any moment is known at once to be dead on its own machine.
func createLease(path string) (*lease, error) {
	l := &lease{path: path, token: rand.Text()}
	draft := path + "." + l.token
	defer os.Remove(draft) //nolint:errcheck // one that stays is never read
	host, _ := os.Hostname()
	if err := os.WriteFile(draft, fmt.Appendln(nil, l.token, os.Getpid(), host), 0o644); err != nil {
		return nil, err
	}
	_ = os.Chmod(draft, 0o644) // whatever the umask, others must be able to read it
	held.Store(l.token, true)
	if err := os.Link(draft, path); err != nil {
		held.Delete(l.token)
		return nil, err
	}
	l.file, _ = os.OpenFile(path, os.O_WRONLY, 0) // if it fails, the lease lapses
	return l, nil
}

// clearDead removes a lease whose holder is gone. Only the one who has a second lease may, so that of two who find it dead, the slower does not remove the quicker's new one.
func clearDead(path string) {
	dead, err := readLease(path)
	if err != nil || dead.isLive() {
		return
	}
	claimPath := path + ".claim"
	if abandoned, err := readLease(claimPath); err == nil && !abandoned.isLive() {
		_ = os.Remove(claimPath)
	}
	claim, err := createLease(claimPath)
	if err != nil {
		return
	}
	defer claim.release()
	if now, err := readLease(path); err == nil && now.token == dead.token && !now.isLive() {
		_ = os.Remove(path)
	}
}

// renew writes to the file until it is closed, so that it is the file server that dates it.
func (l *lease) renew() {
	for time.Sleep(renewEvery); ; time.Sleep(renewEvery) {
		if _, err := l.file.WriteAt([]byte(l.token), 0); errors.Is(err, os.ErrClosed) || errors.Is(err, os.ErrInvalid) {
			return
		}
		_ = l.file.Sync() // if it fails, the lease lapses
	}
}

func (l *lease) lost() bool {
	if l.file == nil {
		return false
	}
	h, err := readLease(l.path)
	return err == nil && h.token != l.token && h.token != ""
}

func (l *lease) release() {
	if _, ours := held.Load(l.token); !ours {
		return
	}
	defer held.Delete(l.token)
	lost := l.lost()
	if _ = l.file.Close(); !lost {
		_ = os.Remove(l.path) // one that stays is seen to be dead
	}
}
