package vision

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/lib/nn"
)

// cacheVersion is raised when a fix changes what an encoder computes, or how it is kept.
const cacheVersion = 2

// Cached returns the rows of image files, and encodes those that the cache
// lacks or holds damaged. Each row is a file of its own, named by the image's content, so an
// interrupted call keeps its work, a moved or renamed image is not encoded
// again, and processes can fill the cache side by side. status may be nil.
func (e *Encoder) Cached(ctx context.Context, device *nn.Device, paths []string, status io.Writer) (*Rows, error) {
	dirs, err := e.cacheDirs(device.Precision())
	if err != nil {
		return nil, err
	}
	hashes, err := cache.Hashes(ctx, paths...)
	if err != nil {
		return nil, err
	}
	first := map[string]int{} // the first image with each hash
	entries, found := make([]string, len(paths)), make([]bool, len(paths))
	var checks errgroup.Group
	checks.SetLimit(runtime.GOMAXPROCS(0))
	for i, hash := range hashes {
		if _, seen := first[hash]; !seen {
			first[hash] = i
			checks.Go(func() error {
				entries[i], found[i] = e.findEntry(dirs, hash)
				return ctx.Err()
			})
		}
		if ctx.Err() != nil {
			break
		}
	}
	if err := cmp.Or(checks.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	missing := slices.DeleteFunc(slices.Sorted(maps.Values(first)), func(i int) bool { return found[i] })
	if len(missing) > 0 {
		bar := progress.Count(status, "encoding", len(missing))
		defer bar.Close()
		err = e.run(ctx, device, len(missing),
			func(i int) (image.Image, error) { return imagefile.Decode(paths[missing[i]]) },
			func(i int, row []byte) error { bar.Add(1); return e.writeEntry(entries[missing[i]], row) })
	}
	return &Rows{format: e.format, indices: every(len(paths)), read: func(i int, row []byte) error {
		return e.readEntry(entries[first[hashes[i]]], row)
	}}, err
}

// findEntry returns the first sound entry for an image, or else where its own belongs.
func (e *Encoder) findEntry(dirs []string, hash string) (path string, found bool) {
	row := make([]byte, e.format.bytes())
	for _, dir := range dirs {
		if path := filepath.Join(dir, hash[:2], hash); e.readEntry(path, row) == nil {
			return path, true
		}
	}
	return filepath.Join(dirs[0], hash[:2], hash), false
}

// cacheDirs returns the folder for this encoder's rows, which is named by all
// that they depend on but the image, and then any others that can serve. A row
// with a grid starts with the pooled vector, so it serves where none is wanted,
// and one from float32 products serves in place of one from bfloat16.
func (e *Encoder) cacheDirs(products nn.Precision) ([]string, error) {
	key := struct {
		Version                                   int
		Weights, Config, Preprocessing, Precision string
		Mirror, BFloat16                          bool `json:",omitempty"`
	}{Version: cacheVersion, Weights: e.pin.SHA256, Preprocessing: e.pin.Preprocessing, Precision: e.format.dtype.String(), Mirror: e.prepare.mirror}
	content := "pixels"
	if e.network != nil {
		key.Config, key.BFloat16, content = e.network.configHash, products == nn.BFloat16, fmt.Sprint("grid-", e.settings.Grid)
		if e.settings.Tune > 0 {
			content = fmt.Sprint("cut-", e.network.cut())
		}
	}
	name, err := cache.Key(key)
	if err != nil {
		return nil, err
	}
	own, err := cache.Dir("features", name[:24], content)
	if err != nil {
		return nil, err
	}
	dirs := []string{own}
	siblings, err := os.ReadDir(filepath.Dir(own))
	for _, sibling := range siblings {
		if content == "grid-0" && strings.HasPrefix(sibling.Name(), "grid-") && sibling.Name() != content {
			dirs = append(dirs, filepath.Join(filepath.Dir(own), sibling.Name()))
		}
	}
	if err != nil || !key.BFloat16 {
		return dirs, err
	}
	exact, err := e.cacheDirs(nn.Float32)
	return append(dirs, exact...), err
}
