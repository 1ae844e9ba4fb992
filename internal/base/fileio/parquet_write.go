package fileio

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
)

// WriteParquet stores each group of rows as a row group of one file.
func WriteParquet[T any](path string, groups ...[]T) error {
	fill := func(add func([]T) error) error {
		for _, rows := range groups {
			if err := add(rows); err != nil {
				return err
			}
		}
		return nil
	}
	return Write(path, func(out io.Writer) error { return EncodeParquet(out, *new(T), fill) })
}

// EncodeParquet writes what fill adds, each call as a row group. The columns
// are the fields of model, which is a struct like the rows.
func EncodeParquet[T any](out io.Writer, model T, fill func(add func([]T) error) error) (err error) {
	defer recoverInto(&err) // the library panics on a type that it cannot store
	sealed := &sealer{out: out}
	writer := parquet.NewGenericWriter[any](sealed, parquet.SchemaOf(model), parquet.Compression(&parquet.Zstd), parquet.WriteBufferSize(0))
	err = fill(func(rows []T) error {
		if len(rows) == 0 {
			return nil
		}
		defer sealed.endGroup()
		return writeGroup(writer, rows)
	})
	if err != nil {
		return err
	}
	var tail bytes.Buffer
	sealed.out = &tail
	writer.SetKeyValueMetadata(groupsKey, strings.Join(sealed.groups, " "))
	writer.SetKeyValueMetadata(footerKey, footerLabel+unsealed)
	if err := writer.Close(); err != nil {
		return err
	}
	seal(tail.Bytes())
	_, err = tail.WriteTo(out)
	return err
}

func writeGroup[T any](writer *parquet.GenericWriter[any], rows []T) error {
	schema := writer.Schema()
	var isText []bool
	for _, path := range schema.Columns() {
		leaf, _ := schema.Lookup(path...)
		isText = append(isText, leaf.Node.Type().String() == "STRING")
	}
	batch := make([]parquet.Row, min(len(rows), 256))
	for chunk := range slices.Chunk(rows, len(batch)) {
		for i := range chunk {
			batch[i] = schema.Deconstruct(batch[i][:0], &chunk[i])
			for j, value := range batch[i] {
				// Other readers refuse a whole file for one string that is not UTF-8.
				if isText[value.Column()] && !utf8.Valid(value.ByteArray()) {
					mended := parquet.ByteArrayValue(bytes.ToValidUTF8(value.ByteArray(), []byte("\uFFFD")))
					batch[i][j] = mended.Level(value.RepetitionLevel(), value.DefinitionLevel(), value.Column())
				}
			}
		}
		if _, err := writer.WriteRows(batch[:len(chunk)]); err != nil {
			return err
		}
	}
	return writer.Flush()
}

func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
}
