package encoder

import (
	"context"
	"fmt"
	"image"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/cache"
	"github.com/caplab/caplab/internal/picture"
	"github.com/caplab/caplab/internal/progress"
	"github.com/caplab/caplab/lib/nn"
)

// cacheVersion is raised when a fix changes what an encoder computes.
const cacheVersion = 1

// Cached returns the rows of image files, and encodes those that the cache
// lacks. Each row is a file of its own, named by the image's content, so an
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
	var missing []int
	entries := map[string]string{} // by hash
	for i, hash := range hashes {
		if entries[hash] != "" {
			continue
		}
		entryIn := func(dir string) string { return filepath.Join(dir, hash[:2], hash) }
		holder := slices.IndexFunc(dirs, func(dir string) bool {
			info, err := os.Stat(entryIn(dir))
			return err == nil && info.Size() >= int64(e.format.bytes())
		})
		if entries[hash] = entryIn(dirs[max(holder, 0)]); holder < 0 {
			missing = append(missing, i)
		}
	}
	entry := func(i int) string { return entries[hashes[i]] }
	if len(missing) > 0 {
		bar := progress.Count(status, "encoding", len(missing))
		defer bar.Close()
		err = e.run(ctx, device, len(missing),
			func(i int) (image.Image, error) { return picture.Decode(paths[missing[i]]) },
			func(i int, row []byte) error { bar.Add(1); return cache.Put(entry(missing[i]), row) })
	}
	return &Rows{format: e.format, indices: every(len(paths)), read: func(i int, row []byte) error {
		return readAt(entry(i), row, 0)
	}}, err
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

func readAt(path string, data []byte, offset int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.ReadAt(data, offset); err != nil {
		return fmt.Errorf("cannot read features from %s: %w", path, err)
	}
	return nil
}
