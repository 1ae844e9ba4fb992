package encoder

import (
	"context"
	"fmt"
	"image"
	"io"
	"os"
	"path/filepath"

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
	dir, err := e.cacheDir()
	if err != nil {
		return nil, err
	}
	hashes, err := cache.Hashes(ctx, paths...)
	if err != nil {
		return nil, err
	}
	entry := func(i int) string { return filepath.Join(dir, hashes[i][:2], hashes[i]) }

	var missing []int
	seen := map[string]bool{}
	for i, hash := range hashes {
		if info, err := os.Stat(entry(i)); !seen[hash] && (err != nil || info.Size() != int64(e.format.bytes())) {
			missing = append(missing, i)
		}
		seen[hash] = true
	}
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

// cacheDir is named by all that a row depends on, but for the image.
func (e *Encoder) cacheDir() (string, error) {
	key := struct {
		Version                         int
		Weights, Preprocessing, Network string `json:",omitempty"`
		Grid, Values                    int
		Precision                       string
	}{
		Version: cacheVersion, Weights: e.pin.SHA256, Preprocessing: e.pin.Preprocessing,
		Values: e.format.values, Precision: e.format.dtype.String(),
	}
	if e.network != nil {
		key.Grid = e.settings.Grid
	}
	name, err := cache.Key(key)
	if err != nil {
		return "", err
	}
	return cache.Dir("features", name[:24])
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
