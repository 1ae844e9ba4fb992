package vision

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"github.com/caplab/caplab/internal/base/cache"
)

// An entry in the feature cache is two checksums, and then the row. The first is of
// the pooled vector, which can so be read without the grid, and the second of the whole.

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// pooledBytes is the length of a row's pooled vector, or of all of a row that has none.
func (e *Encoder) pooledBytes() int {
	if e.network == nil || e.settings.Tune > 0 || e.tiles > 0 {
		return e.format.bytes()
	}
	return e.network.pooled * e.format.dtype.Size()
}

func (e *Encoder) writeEntry(path string, row []byte) error {
	entry := binary.LittleEndian.AppendUint32(nil, checksum(row[:e.pooledBytes()]))
	entry = binary.LittleEndian.AppendUint32(entry, checksum(row))
	return cache.Put(path, append(entry, row...))
}

func (e *Encoder) readEntry(path string, row []byte) error {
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
	if len(row) == e.pooledBytes() {
		want = checksums[:crc32.Size]
	}
	if checksum(row) != binary.LittleEndian.Uint32(want) {
		return fmt.Errorf("the features in %s have been damaged; run the command again, which computes them afresh", path)
	}
	return nil
}
