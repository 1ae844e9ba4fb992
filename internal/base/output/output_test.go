package output_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/testenv"
)

func text(content string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	}
}

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestOwnOutputIsReplacedAlsoInACopiedFolder(t *testing.T) {
	dir, copied := t.TempDir(), t.TempDir()
	path := filepath.Join(dir, "new", "a.csv")
	require.NoError(t, output.Write(t.Context(), path, false, text("one")))
	require.NoError(t, output.Write(t.Context(), path, false, text("two")))
	require.Equal(t, "two", read(t, path))

	require.NoError(t, os.CopyFS(copied, os.DirFS(dir)))
	path = filepath.Join(copied, "new", "a.csv")
	require.True(t, output.IsOwn(path))
	require.NoError(t, output.Write(t.Context(), path, false, text("three")))
}

func TestWhatIsTheUsersNeedsForce(t *testing.T) {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	testenv.Write(t, dir, "mine", "mine")
	require.NoError(t, output.Write(t.Context(), at("edited"), false, text("ours")))
	testenv.Write(t, dir, "edited", "mine")
	require.NoError(t, output.Write(t.Context(), at("target"), false, text("ours")))
	require.NoError(t, os.Symlink("target", at("link")))
	require.NoError(t, os.Symlink("nowhere", at("dangling")))
	require.NoError(t, syscall.Mkfifo(at("pipe"), 0o644))

	for name, why := range map[string]string{"mine": "no record", "edited": "has been changed", "link": "a link", "dangling": "a link", "pipe": "a pipe"} {
		before, err := os.Lstat(at(name))
		require.NoError(t, err)
		require.False(t, output.IsOwn(at(name)))
		require.ErrorIs(t, output.Check(false, at(name)), output.ErrInTheWay)
		require.ErrorContains(t, output.Write(t.Context(), at(name), false, text("new")), why)
		after, err := os.Lstat(at(name))
		require.NoError(t, err)
		require.True(t, os.SameFile(before, after), name)

		require.NoError(t, output.Write(t.Context(), at(name), true, text("new")))
		require.Equal(t, "new", read(t, at(name)))
		require.True(t, output.IsOwn(at(name)))
	}
	require.Equal(t, "ours", read(t, at("target")))
	require.ErrorContains(t, output.Write(t.Context(), dir, true, text("new")), "is a folder")
}

func TestABatchChangesAllOrNothing(t *testing.T) {
	for _, mishap := range []string{"refusal", "failure", "interruption"} {
		dir := t.TempDir()
		first := filepath.Join(dir, "first")
		require.NoError(t, output.Write(t.Context(), first, false, text("old")))
		mine := testenv.Write(t, dir, "mine", "mine")
		before, err := os.ReadDir(dir)
		require.NoError(t, err)

		ctx, cancel := context.WithCancel(t.Context())
		batch := output.NewBatch(ctx, false)
		require.NoError(t, batch.Add(first, text("new")))
		switch mishap {
		case "refusal":
			require.NoError(t, batch.Add(mine, text("new")))
			require.ErrorIs(t, batch.Commit(), output.ErrInTheWay)
		case "failure":
			require.ErrorContains(t, batch.Add(mine, func(io.Writer) error { return errors.New("no ink") }), "mine: no ink")
		case "interruption":
			cancel()
			require.ErrorIs(t, batch.Add(mine, text("new")), context.Canceled)
			require.ErrorIs(t, batch.Commit(), context.Canceled)
		}
		batch.Close()
		cancel()
		after, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Equal(t, before, after, mishap)
		require.Equal(t, "old", read(t, first))
	}
}

func TestAFileWithoutAMarkIsReplacedOnlyIfItWouldNotChange(t *testing.T) {
	path := testenv.Write(t, t.TempDir(), "table.csv", "a,b")
	require.ErrorIs(t, output.Write(t.Context(), path, false, text("a,c")), output.ErrInTheWay)
	require.NoError(t, output.Write(t.Context(), path, false, text("a,b")))
}
