package cache

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/caplab/caplab/internal/testenv"
)

func TestBuildHappensOnceAndWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "built")
	require.Error(t, Build(t.Context(), path, func(w io.Writer) error {
		_, err := w.Write(make([]byte, 2<<20))
		return errors.Join(err, io.ErrUnexpectedEOF)
	}))
	require.NoFileExists(t, path)
	require.NoFileExists(t, path+".partial")

	var builds atomic.Int32
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			return Build(t.Context(), path, func(w io.Writer) error {
				builds.Add(1)
				time.Sleep(20 * time.Millisecond)
				_, err := io.WriteString(w, "whole")
				return err
			})
		})
	}
	require.NoError(t, group.Wait())
	require.EqualValues(t, 1, builds.Load())
}

func TestRememberNoticesAFileThatKeepsItsSizeAndTime(t *testing.T) {
	t.Setenv(Env, t.TempDir())
	defer func(usual time.Duration) { settled = usual }(settled)
	settled = 0
	dir, reads := t.TempDir(), 0
	path := filepath.Join(dir, "file")
	put := func(name, content string) string {
		time.Sleep(20 * time.Millisecond) // a tick of the file system's clock
		written := testenv.Write(t, dir, name, content)
		require.NoError(t, os.Chtimes(written, time.Time{}, time.Unix(1e9, 0)))
		return written
	}
	ask := func() string {
		values, err := Remember(t.Context(), "content", []string{path}, func(path string) (string, error) {
			reads++
			content, err := os.ReadFile(path)
			return string(content), err
		})
		require.NoError(t, err)
		return values[0]
	}
	put("file", "one")
	require.Equal(t, []string{"one", "one"}, []string{ask(), ask()})
	require.Equal(t, 1, reads)
	put("file", "two")
	require.Equal(t, "two", ask(), "as cp -p leaves it")
	require.NoError(t, os.Rename(put("other", "six"), path))
	require.Equal(t, "six", ask(), "as rsync leaves it")

	settled, reads = time.Hour, 0
	put("file", "new")
	require.Equal(t, []string{"new", "new"}, []string{ask(), ask()})
	require.Equal(t, 2, reads, "a file that has just changed may change again unseen")
}

func TestHashesNamesAPathThatCannotBeRead(t *testing.T) {
	t.Setenv(Env, t.TempDir())
	dir := t.TempDir()
	require.NoError(t, os.Symlink("loop", filepath.Join(dir, "loop")))
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	for _, name := range []string{"gone", "loop", "pipe"} {
		_, err := Hashes(t.Context(), testenv.Write(t, dir, "good", "x"), filepath.Join(dir, name))
		require.ErrorContains(t, err, filepath.Join(dir, name))
	}
}

// A signal is a status that reports each line as it is written.
type signal chan string

func (s signal) Write(line []byte) (int, error) {
	s <- string(line)
	return len(line), nil
}

func TestAWaitForTheLockIsReportedAndCanBeEnded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "weights")
	require.NoError(t, Build(t.Context(), path, func(io.Writer) error {
		ctx, cancel := context.WithCancel(t.Context())
		status, ended := make(signal, 1), make(chan error)
		go func() { ended <- Ensure(ctx, path, status, func() bool { return false }, nil) }()
		require.Contains(t, <-status, "waiting for another process, which is fetching "+path)
		cancel()
		require.ErrorIs(t, <-ended, context.Canceled)
		return nil
	}))
}
