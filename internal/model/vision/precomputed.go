package vision

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gomlx/gomlx/pkg/core/dtypes"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/tensorfile"
	"github.com/caplab/caplab/lib/encoder"
)

// Precomputed is features that were made elsewhere. An image's are a vector, or
// a grid of [cells, width], whose mean then serves as the pooled vector.
type Precomputed struct {
	shape   encoder.Shape
	entries []stored
	byName  map[string]int // -1 where two images answer to a name
}

// stored is where one image's features lie.
type stored struct {
	id, hash string
	array    *array
	row      int
}

// OpenPrecomputed indexes a NAME.npy with a row for each line of NAME.ids.txt,
// or a folder with a .npy named after each image. The values stay on disk.
func OpenPrecomputed(ctx context.Context, source string) (*Precomputed, error) {
	info, err := os.Stat(source)
	if err != nil {
		return nil, fmt.Errorf("features %s: %w", source, errors.Unwrap(err))
	}
	list := listRows
	if info.IsDir() {
		list = listFiles
	}
	entries, err := list(ctx, source)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s holds no features", source)
	}
	p := &Precomputed{entries: entries, byName: map[string]int{}}
	dims := entries[0].array.dims
	switch len(dims) {
	case 1:
		p.shape = encoder.Shape{Pooled: dims[0]}
	case 2:
		p.shape = encoder.Shape{Pooled: dims[1], Cells: dims[0], Width: dims[1]}
	default:
		return nil, fmt.Errorf("%s: an image's features are %v, and must be [width] or [cells, width]", entries[0].array.path, dims)
	}
	for i, entry := range entries {
		if !slices.Equal(entry.array.dims, dims) {
			return nil, fmt.Errorf("%s is %v, but %s is %v", entry.array.path, entry.array.dims, entries[0].array.path, dims)
		}
		for _, name := range slices.Compact(namesOf(entry.id)) {
			if _, taken := p.byName[name]; taken {
				p.byName[name] = -1
			} else {
				p.byName[name] = i
			}
		}
	}
	return p, nil
}

// namesOf returns the names by which an image may be known, the fullest first.
func namesOf(id string) (names []string) {
	if imagefile.Named(id) {
		id = strings.TrimSuffix(id, path.Ext(id))
	}
	parts := strings.Split(strings.ToLower(strings.ReplaceAll(id, `\`, "/")), "/")
	for i := range parts {
		names = append(names, strings.Join(parts[i:], "/"))
	}
	return names
}

func listRows(ctx context.Context, file string) ([]stored, error) {
	a, err := openArray(file)
	if err != nil {
		return nil, err
	}
	idsFile := strings.TrimSuffix(file, filepath.Ext(file)) + ".ids.txt"
	content, err := fileio.ReadText(idsFile)
	if err != nil {
		return nil, fmt.Errorf("%s needs a file that names the image of each row: %w", file, err)
	}
	ids := strings.Split(strings.TrimSpace(content), "\n")
	if len(a.dims) < 2 || a.dims[0] != len(ids) {
		return nil, fmt.Errorf("%s is %v, and should have a row for each of the %d lines of %s", file, a.dims, len(ids), idsFile)
	}
	a.dims = withoutBatch(a.dims[1:])
	hashes, err := cache.Hashes(ctx, file)
	if err != nil {
		return nil, err
	}
	entries := make([]stored, len(ids))
	for row, id := range ids {
		entries[row] = stored{strings.TrimSpace(id), fmt.Sprint(hashes[0], "#", row), a, row}
	}
	return entries, nil
}

func listFiles(ctx context.Context, dir string) (entries []stored, err error) {
	files, err := imagefile.Walk(dir)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, file := range files {
		if id, ok := strings.CutSuffix(file, ".npy"); ok {
			a, err := openArray(filepath.Join(dir, file))
			if err != nil {
				return nil, err
			}
			a.dims = withoutBatch(a.dims)
			entries, paths = append(entries, stored{id: id, array: a}), append(paths, a.path)
		}
	}
	hashes, err := cache.Hashes(ctx, paths...)
	for i, hash := range hashes {
		entries[i].hash = hash
	}
	return entries, err
}

// withoutBatch drops the axes of length one that a model leaves around a single image.
func withoutBatch(dims []int) []int {
	if kept := slices.DeleteFunc(slices.Clone(dims), func(dim int) bool { return dim == 1 }); len(kept) > 0 {
		return kept
	}
	return []int{1}
}

// Shape is that of every image's features.
func (p *Precomputed) Shape() encoder.Shape { return p.shape }

func (p *Precomputed) find(id string) (int, error) {
	for _, name := range namesOf(id) {
		if i, ok := p.byName[name]; ok && i >= 0 {
			return i, nil
		} else if ok {
			return 0, fmt.Errorf("the precomputed features have more than one entry for %s", id)
		}
	}
	return 0, fmt.Errorf("there are no precomputed features for %s", id)
}

// Hash identifies an image's features, or says why there are none. Ids match
// with or without their folders and extension.
func (p *Precomputed) Hash(id string) (string, error) {
	i, err := p.find(id)
	return p.entries[i].hash, err
}

// Rows returns the features of the given images, for [NewFrozenTail].
func (p *Precomputed) Rows(ids []string) (*Rows, error) {
	rows := &Rows{format: format{dtypes.Float32, p.shape.Size()}, indices: make([]int, len(ids)), read: p.read}
	for i, id := range ids {
		var err error
		if rows.indices[i], err = p.find(id); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func (p *Precomputed) read(index int, row []byte) error {
	entry := p.entries[index]
	values, err := entry.array.row(entry.row)
	if err != nil {
		return err
	}
	if !tensorfile.Finite(values) {
		return fmt.Errorf("%s: the features of %s hold NaN or infinity", entry.array.path, entry.id)
	}
	if p.shape.Cells > 0 {
		mean := make([]float32, p.shape.Width)
		for i, value := range values {
			mean[i%p.shape.Width] += value / float32(p.shape.Cells)
		}
		values = append(mean, values...)
	}
	_, err = binary.Encode(row, binary.LittleEndian, values)
	return err
}

// Blank returns one row of zeros, as [Encoder.Blank] does.
func (p *Precomputed) Blank() *Rows { return blank(format{dtypes.Float32, p.shape.Size()}) }
