package durable

import (
	"fmt"
	"io"
	"os"

	"github.com/parquet-go/parquet-go"
)

// WriteParquet stores each group of rows as a row group of one file.
func WriteParquet[T any](path string, groups ...[]T) error {
	return Write(path, func(w io.Writer) error {
		writer := parquet.NewGenericWriter[T](w, parquet.Compression(&parquet.Zstd))
		for _, rows := range groups {
			if _, err := writer.Write(rows); err != nil {
				return err
			}
			if err := writer.Flush(); err != nil {
				return err
			}
		}
		return writer.Close()
	})
}

// ReadParquet reads a whole file, which must have all of T's columns.
func ReadParquet[T any](path string) (rows []T, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	defer func() {
		if cause := recover(); cause != nil { // the reader panics on some damage
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = fmt.Errorf("%s is damaged: %w", path, err)
		}
	}()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	opened, err := parquet.OpenFile(file, info.Size())
	if err != nil {
		return nil, err
	}
	// The reader would fill a missing column with zeros.
	for _, column := range parquet.SchemaOf(new(T)).Fields() {
		if opened.Root().Column(column.Name()) == nil {
			return nil, fmt.Errorf("it has no column %s", column.Name())
		}
	}
	return parquet.Read[T](file, info.Size())
}
