package results

import (
	"context"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/texttable"
)

// writeTable streams rows to name.parquet, and to name.csv if that is asked
// for. The columns are the fields of model, a struct like the rows.
func writeTable[T any](x *exporter, name string, model T, rows iter.Seq[T]) error {
	rows = untilDone(x.ctx, rows)
	parquetPath, csvPath := filepath.Join(x.dir, name+".parquet"), filepath.Join(x.dir, name+".csv")
	if err := x.add(parquetPath, func(w io.Writer) error {
		return fileio.EncodeParquet(w, model, func(add func([]T) error) error { return inBatches(rows, 1<<17, add) })
	}); err != nil || !x.csv {
		return err
	}
	return x.add(csvPath, func(w io.Writer) error { return writeCSV(w, reflect.TypeOf(model), rows) })
}

// untilDone cuts rows short when ctx ends, after which the batch fails.
func untilDone[T any](ctx context.Context, rows iter.Seq[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		rows(func(row T) bool { return ctx.Err() == nil && yield(row) })
	}
}

func inBatches[T any](rows iter.Seq[T], size int, write func([]T) error) error {
	var batch []T
	for row := range rows {
		if batch = append(batch, row); len(batch) == size {
			if err := write(batch); err != nil {
				return err
			}
			batch = batch[:0]
		}
	}
	return write(batch)
}

func writeCSV[T any](w io.Writer, rowType reflect.Type, rows iter.Seq[T]) error {
	fields := slices.DeleteFunc(reflect.VisibleFields(rowType), func(field reflect.StructField) bool { return field.Anonymous || field.Tag.Get("parquet") == "-" })
	header := make([]string, len(fields))
	for i, field := range fields {
		header[i], _, _ = strings.Cut(field.Tag.Get("parquet"), ",")
	}
	if err := texttable.CSV(w, [][]string{header}); err != nil {
		return err
	}
	return inBatches(rows, 1024, func(batch []T) error {
		lines := make([][]string, len(batch))
		for i, row := range batch {
			value := reflect.ValueOf(row)
			for _, field := range fields {
				lines[i] = append(lines[i], cell(value.FieldByIndex(field.Index)))
			}
		}
		return texttable.CSV(w, lines)
	})
}

func cell(field reflect.Value) string {
	if field = reflect.Indirect(field); !field.IsValid() {
		return ""
	}
	switch value := field.Interface().(type) {
	case time.Time:
		return value.UTC().Format("2006-01-02T15:04:05.000000Z")
	case []string:
		return asJSON(append([]string{}, value...))
	default:
		return strings.ToValidUTF8(fmt.Sprint(value), "\uFFFD")
	}
}
