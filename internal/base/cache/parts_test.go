package cache

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
)

func TestPruningTakesTheOldestOfCaplabsOwnFilesAndNoOthers(t *testing.T) {
	root, now := t.TempDir(), time.Now()
	t.Setenv(Env, root)
	hash := strings.Repeat("ab", 32)
	write := func(name string, days int) string {
		path, then := testenv.Write(t, root, name, strings.Repeat("x", 100)), now.AddDate(0, 0, -days)
		require.NoError(t, os.Chtimes(path, then, then))
		return path
	}
	program, feature := write("programs/"+hash, 50), write("features/"+hash[:24]+"/grid-7/ab/"+hash, 10)
	plugin := filepath.Join(root, "plugins", "cpu")
	require.NoError(t, Once(t.Context(), plugin, func(partial string) error { return os.Mkdir(partial, 0o755) }))
	write("plugins/cpu/licence", 90)
	write("plugins/cpu/plugin.so", 20)
	var users []string
	for _, name := range []string{"models/me/mine/main/model.safetensors", "images/cat.jpg", "features/train.npy", "downloads/Gemfile", "downloads/Gemfile.lock", "sidecars/ab/" + hash} {
		users = append(users, write(name, 400))
	}

	parts, err := Parts(t.Context())
	require.NoError(t, err)
	stale := func(days int, limit int64) (paths []string) {
		for _, entry := range Stale(parts, now.AddDate(0, 0, -days), limit) {
			paths = append(paths, entry.Path)
		}
		return paths
	}
	require.Equal(t, []string{program}, stale(30, math.MaxInt64), "a folder is as fresh as its freshest file")
	var total int64
	for _, part := range parts {
		total += part.Bytes
	}
	require.Empty(t, stale(1000, total))
	require.Equal(t, []string{program, plugin}, stale(1000, total-parts[1].Bytes-1))
	require.Equal(t, []string{program, plugin, feature}, stale(1000, 0))

	for _, entry := range Stale(parts, now, 0) {
		require.NoError(t, entry.Remove(t.Context()))
		require.NoError(t, entry.Remove(t.Context()), "another process may have pruned it")
	}
	require.NoDirExists(t, plugin)
	require.NoDirExists(t, plugin+".partial")
	require.NoFileExists(t, feature)
	for _, path := range users {
		require.FileExists(t, path)
	}
}
