package vision

import (
	"context"
	"fmt"
	"image"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gomlx/gomlx/pkg/core/dtypes"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/lib/nn"
)

// cacheVersion is raised when a fix changes what an encoder computes, or how it is kept.
const cacheVersion = 2

// Cached returns the rows of image files, and encodes those that the cache
// lacks or holds damaged. Each row is a file of its own, named by the image's content, so an
// interrupted call keeps its work, a moved or renamed image is not encoded
// again, and processes can fill the cache side by side. status may be nil.
func (e *Encoder) Cached(ctx context.Context, device *nn.Device, paths []string, status io.Writer) (*Rows, error) {
	s := shelf{format: e.format, pooled: e.format.bytes(), label: "encoding"}
	if e.network != nil && e.settings.Tune == 0 && e.tiles == 0 {
		s.pooled = e.network.pooled * e.format.dtype.Size()
	}
	var err error
	if s.dirs, err = e.cacheDirs(device.Precision()); err != nil {
		return nil, err
	}
	hashes, err := cache.Hashes(ctx, paths...)
	if err != nil {
		return nil, err
	}
	return s.rows(ctx, hashes, status, func(missing []int, store func(int, []byte) error) error {
		return e.run(ctx, device, len(missing), func(i int) (image.Image, error) { return imagefile.Decode(paths[missing[i]]) }, store)
	})
}

// A Compute makes the rows at some positions, and gives each to store with its index among them.
type Compute func(positions []int, store func(index int, row []byte) error) error

// Remember is [Encoder.Cached] for rows of so many float16 values that anything computes. Each is
// known by its hash, and all else that they depend on must be in name. label says what the work is.
func Remember(ctx context.Context, name, label string, values int, hashes []string, status io.Writer, compute Compute) (*Rows, error) {
	dir, err := cache.Dir("features", name[:24], "halves")
	if err != nil {
		return nil, err
	}
	f := format{dtypes.Float16, values}
	return shelf{dirs: []string{dir}, format: f, pooled: f.bytes(), label: label}.rows(ctx, hashes, status, compute)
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
