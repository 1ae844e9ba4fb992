package fileio

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// ReadParquet reads a whole file, which must have all of T's columns but the optional ones.
func ReadParquet[T any](path string) ([]T, error) {
	rows := []T{}
	err := ScanParquet[T](path, nil, func(group parquet.RowGroup) error {
		reader := parquet.NewGenericRowGroupReader[T](group)
		defer reader.Close()
		for left := group.NumRows(); left > 0; {
			batch := make([]T, min(left, 4096)) // the count may be damaged
			n, err := reader.Read(batch)
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			} else if n == 0 {
				return io.ErrUnexpectedEOF
			}
			rows, left = append(rows, batch[:n]...), left-int64(n)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// ScanParquet checks and reads the row groups that wanted accepts, or all if
// it is nil. The file must have all of T's columns. An error from read, or a
// panic, is reported as damage to the file.
func ScanParquet[T any](path string, wanted func(parquet.RowGroup) bool, read func(parquet.RowGroup) error) (err error) {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s is damaged: %w", path, err)
		}
	}()
	defer recoverInto(&err)
	opened, err := openParquet[T](file)
	if err != nil {
		return err
	}
	checksums, _ := opened.Lookup(groupsKey)
	entries, buffer := strings.Fields(checksums), make([]byte, 32<<10)
	for i, group := range opened.RowGroups() {
		if wanted != nil && !wanted(group) {
			continue
		}
		if len(entries) > 0 {
			if err := checkGroup(file, entries, i, buffer); err != nil {
				return err
			}
		}
		if err := read(group); err != nil {
			return err
		}
	}
	return nil
}

func openParquet[T any](file *os.File) (*parquet.File, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if err := checkFooter(file, info.Size()); err != nil {
		return nil, err
	}
	opened, err := parquet.OpenFile(file, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	// One flipped bit turns Zstd into LZ4, whose decoder then grows its buffer until memory runs out.
	for _, group := range opened.Metadata().RowGroups {
		if slices.ContainsFunc(group.Columns, func(chunk format.ColumnChunk) bool { return chunk.MetaData.Codec == format.Lz4Raw }) {
			return nil, errors.New("it claims to be compressed with LZ4")
		}
	}
	// The reader would fill a missing column with zeros.
	for _, column := range parquet.SchemaOf(new(T)).Fields() {
		if opened.Root().Column(column.Name()) == nil && !column.Optional() {
			return nil, fmt.Errorf("it has no column %s", column.Name())
		}
	}
	return opened, nil
}
