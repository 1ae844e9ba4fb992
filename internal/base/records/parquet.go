package records

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math/big"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parquet-go/parquet-go"
)

// A parquetColumn is a leaf of the schema, under the name that JSON would give it.
type parquetColumn struct {
	*parquet.Column
	name string
	// inList says that its values are directly a list's, and not fields of its elements.
	inList bool
}

// errEnough ends the reading of a column early.
var errEnough = errors.New("enough")

func (t *Table) readParquet() (err error) {
	defer t.blame("Parquet file", &err)
	t.images = t.parquetImages
	return eachParquetColumn(t.Path, t.addColumn)
}

func eachParquetColumn(path string, each func(parquetColumn) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	table, err := parquet.OpenFile(file, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return err
	}
	for _, column := range leaves(table.Root(), "") {
		if err := each(column); err != nil {
			return err
		}
	}
	return nil
}

// leaves leaves out the two levels, such as list.element, in which Parquet wraps a list.
func leaves(group *parquet.Column, prefix string) (all []parquetColumn) {
	for _, column := range group.Columns() {
		name, inList := prefix+column.Name(), column.Repeated()
		for len(column.Columns()) == 1 && column.Columns()[0].Repeated() {
			if column, inList = column.Columns()[0], true; len(column.Columns()) == 1 {
				column = column.Columns()[0]
			}
		}
		if column.Leaf() {
			all = append(all, parquetColumn{column, name, inList})
		} else {
			all = append(all, leaves(column, name+".")...)
		}
	}
	return all
}

// values yields a column's values a page at a time, each with its row. They are valid only during the call.
func (c parquetColumn) values(each func(row int, value parquet.Value) error) error {
	pages := c.Pages()
	defer pages.Close()
	row, values := -1, make([]parquet.Value, 256)
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for reader := page.Values(); err == nil; {
			var n int
			n, err = reader.ReadValues(values)
			for _, value := range values[:n] {
				if value.RepetitionLevel() == 0 {
					row++
				}
				if err := each(row, value); err != nil {
					return err
				}
			}
		}
		if parquet.Release(page); !errors.Is(err, io.EOF) {
			return err
		}
	}
}

// addColumn stops at the first value of a column of bytes, which may be most of the file.
func (t *Table) addColumn(column parquetColumn) error {
	at, prefix := cell{field: t.field(column.name)}, t.Path+", row "
	if kind := column.Type().Kind(); kind != parquet.ByteArray {
		if at.kind = scalarKind; column.inList && kind != parquet.Boolean {
			return nil // a vector or a polygon
		}
	}
	logical := column.Type().LogicalType() // with none, bytes are text if they look so, as old writers left them
	grow := func(rows int) {
		for len(t.records) < rows {
			t.records = append(t.records, record{place: Place{prefix, len(t.records) + 1}})
		}
	}
	err := column.values(func(row int, value parquet.Value) error {
		grow(row + 1)
		depth := value.RepetitionLevel()
		if column.MaxRepetitionLevel() > 0 && depth <= 1 {
			at.item = at.item*int32(depth) + 1
		}
		if column.inList && depth < column.MaxRepetitionLevel() {
			t.lists++
			at.list = t.lists
		}
		switch {
		case value.IsNull():
			return nil
		case value.Kind() == parquet.ByteArray && logical == nil && (!utf8.Valid(value.ByteArray()) || bytes.IndexByte(value.ByteArray(), 0) >= 0):
			t.records[row].cells = append(t.records[row].cells, cell{field: at.field, kind: bytesKind})
			return errEnough
		}
		at.text = textOf(value, logical)
		t.records[row].cells = t.appendText(t.records[row].cells, at)
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// textOf spells a value as its column's logical type has it, which may be nil.
func textOf(value parquet.Value, logical *format.LogicalType) string {
	switch kind := cmp.Or(logical, &format.LogicalType{}).Value.(type) {
	case *format.UUIDType:
		if id, err := uuid.FromBytes(value.ByteArray()); err == nil {
			return id.String()
		}
	case *format.DateType:
		return time.Unix(0, 0).UTC().AddDate(0, 0, int(value.Int32())).Format(time.DateOnly)
	case *format.TimestampType:
		moment := time.Unix(0, value.Int64())
		switch kind.Unit.Value.(type) {
		case *format.MilliSeconds:
			moment = time.UnixMilli(value.Int64())
		case *format.MicroSeconds:
			moment = time.UnixMicro(value.Int64())
		}
		return moment.UTC().Format(time.DateTime)
	case *format.DecimalType:
		return decimal(value, int(min(kind.Scale, 100)))
	}
	if value.Kind() == parquet.Double {
		return strconv.FormatFloat(value.Double(), 'f', -1, 64)
	}
	return strings.ToValidUTF8(strings.Clone(value.String()), "\uFFFD")
}

func decimal(value parquet.Value, scale int) string {
	number := new(big.Int)
	if value.Kind() == parquet.Int32 || value.Kind() == parquet.Int64 {
		number.SetString(value.String(), 10)
	} else if raw := value.ByteArray(); number.SetBytes(raw).BitLen() == 8*len(raw) { // in two's complement
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	return new(big.Rat).SetFrac(number, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
}

func (t *Table) parquetImages(ctx context.Context, field string, each func(row int, content io.Reader) error) (err error) {
	var stopped error // by the caller, and so no fault of the file
	defer func() {
		if stopped != nil {
			err = stopped
		}
	}()
	defer t.blame("Parquet file", &err)
	return eachParquetColumn(t.Path, func(column parquetColumn) error {
		if column.name != field {
			return nil
		}
		return column.values(func(row int, value parquet.Value) error {
			if stopped = ctx.Err(); stopped == nil && !value.IsNull() && value.RepetitionLevel() == 0 && row < len(t.records) {
				stopped = each(row, bytes.NewReader(value.ByteArray()))
			}
			return stopped
		})
	})
}
