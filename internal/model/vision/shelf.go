package vision

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/progress"
)

// An entry in the feature cache is two checksums, and then the row. The first is of
// the pooled vector, which can so be read without the grid, and the second of the whole.

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// A shelf is where the cache keeps rows of one kind: in its first folder, though any may serve.
type shelf struct {
	dirs   []string
	format format
	pooled int // the bytes of a row's pooled vector, or of all of a row that has none
	label  string
}

// rows returns one for each hash, and computes once those that are missing or damaged.
func (s shelf) rows(ctx context.Context, hashes []string, status io.Writer, compute Compute) (_ *Rows, err error) {
	first := map[string]int{} // the first position of each hash
	entries, found := make([]string, len(hashes)), make([]bool, len(hashes))
	var checks errgroup.Group
	checks.SetLimit(runtime.GOMAXPROCS(0))
	for i, hash := range hashes {
		if _, seen := first[hash]; !seen && ctx.Err() == nil {
			first[hash] = i
			checks.Go(func() error {
				entries[i], found[i] = s.findEntry(hash)
				return ctx.Err()
			})
		}
	}
	if err := cmp.Or(checks.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	missing := slices.DeleteFunc(slices.Sorted(maps.Values(first)), func(i int) bool { return found[i] })
	if len(missing) > 0 {
		bar := progress.Count(status, s.label, len(missing))
		defer bar.Close()
		err = compute(missing, func(i int, row []byte) error { bar.Add(1); return s.writeEntry(entries[missing[i]], row) })
	}
	return &Rows{format: s.format, indices: every(len(hashes)), read: func(i int, row []byte) error {
		return s.readEntry(entries[first[hashes[i]]], row)
	}}, err
}

// findEntry returns the first sound entry for a hash, or else where its own belongs.
func (s shelf) findEntry(hash string) (path string, found bool) {
	row := make([]byte, s.format.bytes())
	for _, dir := range s.dirs {
		if path := filepath.Join(dir, hash[:2], hash); s.readEntry(path, row) == nil {
			return path, true
		}
	}
	return filepath.Join(s.dirs[0], hash[:2], hash), false
}

func (s shelf) writeEntry(path string, row []byte) error {
	entry := binary.LittleEndian.AppendUint32(nil, checksum(row[:s.pooled]))
	entry = binary.LittleEndian.AppendUint32(entry, checksum(row))
	return cache.Put(path, append(entry, row...))
}

func (s shelf) readEntry(path string, row []byte) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var checksums [2 * crc32.Size]byte
	if _, err = io.ReadFull(file, checksums[:]); err == nil {
		_, err = io.ReadFull(file, row)
	}
	if err != nil {
		return fmt.Errorf("cannot read features from %s: %w", path, err)
	}
	want := checksums[crc32.Size:]
	if len(row) == s.pooled {
		want = checksums[:crc32.Size]
	}
	if checksum(row) != binary.LittleEndian.Uint32(want) {
		return fmt.Errorf("the features in %s have been damaged; run the command again, which computes them afresh", path)
	}
	return nil
}
