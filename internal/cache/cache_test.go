package cache

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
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

func TestRememberFollowsSizeAndTime(t *testing.T) {
	t.Setenv(Env, t.TempDir())
	dir, reads := t.TempDir(), 0
	ask := func(content string, age time.Duration) string {
		path := testenv.Write(t, dir, "file", content)
		if age > 0 {
			require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0).Add(-age)))
		}
		values, err := Remember(t.Context(), "content", []string{path}, func(path string) (string, error) {
			reads++
			content, err := os.ReadFile(path)
			return string(content), err
		})
		require.NoError(t, err)
		return values[0]
	}
	require.Equal(t, "one", ask("one", time.Hour))
	require.Equal(t, "one", ask("one", time.Hour))
	require.Equal(t, 1, reads)
	require.Equal(t, "two", ask("two", time.Minute))
	require.Equal(t, "three", ask("three", time.Minute))
	require.Equal(t, "now", ask("now", 0))
	require.Equal(t, "new", ask("new", 0), "two changes within one tick of the clock")
}
