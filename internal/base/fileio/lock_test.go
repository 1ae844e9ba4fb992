package fileio

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestALockHasOneHolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), ".lock")
	require.False(t, Locked(path))
	first, err := Lock(t.Context(), path)
	require.NoError(t, err)
	require.True(t, Locked(path))

	brief, cancel := context.WithTimeout(t.Context(), 3*lockRetry)
	defer cancel()
	_, err = Lock(brief, path)
	require.ErrorIs(t, err, context.DeadlineExceeded)

	require.NoError(t, first.Close())
	require.False(t, Locked(path))
	second, err := Lock(t.Context(), path)
	require.NoError(t, err)
	require.NoError(t, second.Close())
}

func TestALockIsOpenForWritingToAllWhoMayWriteItsFolder(t *testing.T) {
	defer unix.Umask(unix.Umask(0o027))
	for folder, want := range map[os.FileMode]os.FileMode{0o770: 0o660, 0o750: 0o640, 0o700: 0o600} {
		dir := t.TempDir()
		require.NoError(t, os.Chmod(dir, folder))
		lock, err := Lock(t.Context(), filepath.Join(dir, ".lock"))
		require.NoError(t, err)
		flags, err := unix.FcntlInt(lock.file.Fd(), unix.F_GETFL, 0)
		require.NoError(t, err)
		require.Equal(t, unix.O_RDWR, flags&unix.O_ACCMODE, "NFS needs that")
		info, err := lock.file.Stat()
		require.NoError(t, err)
		require.Equal(t, want, info.Mode().Perm())
		require.NoError(t, lock.Close())
	}
}

func TestAFileSystemWithoutLocksIsNamed(t *testing.T) {
	for _, cause := range []error{unix.ENOLCK, unix.ENOSYS, unix.ENOTSUP} {
		require.ErrorContains(t, lockError("/scratch/runs/.lock", cause), "the file system of /scratch/runs has no file locks")
	}
}
