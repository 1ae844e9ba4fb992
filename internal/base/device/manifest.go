package device

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/cache"
)

// manifestFile has the SHA-256 of each of a plugin's files, as it was unpacked.
const manifestFile = "caplab-manifest.json"

func writeManifest(ctx context.Context, dir string) error {
	var names []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name()[0] != '.' && name != manifestFile {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		return err
	}
	hashes, err := hashesIn(ctx, dir, names)
	if err != nil {
		return err
	}
	manifest, err := json.Marshal(hashes)
	if err != nil {
		return err
	}
	return cache.Put(filepath.Join(dir, manifestFile), manifest)
}

// intact reports whether the plugin in dir is as it was unpacked. One with no
// manifest is taken as it is, and is checked from then on.
func (p plugin) intact(ctx context.Context, dir string) bool {
	if _, err := os.Stat(filepath.Join(dir, p.library)); err != nil {
		return false
	}
	manifest, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		_ = writeManifest(ctx, dir) // the cache may be read-only
		return true
	}
	var want map[string]string
	if json.Unmarshal(manifest, &want) != nil {
		return false
	}
	got, err := hashesIn(ctx, dir, slices.Collect(maps.Keys(want)))
	return err == nil && maps.Equal(got, want)
}

func hashesIn(ctx context.Context, dir string, names []string) (map[string]string, error) {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	hashes, err := cache.Hashes(ctx, paths...)
	byName := map[string]string{}
	for i, hash := range hashes {
		byName[names[i]] = hash
	}
	return byName, err
}
