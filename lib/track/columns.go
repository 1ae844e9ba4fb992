package track

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"
)

// appendPoints decodes a row group from its typed pages, which is many times
// faster than a row at a time.
func appendPoints(points []Point, group parquet.RowGroup) ([]Point, error) {
	count := int(group.NumRows())
	if count > maxGroupRows {
		return nil, fmt.Errorf("a row group claims %d rows", count)
	}
	points = slices.Grow(points, count)[:len(points)+count]
	for _, column := range pointColumns {
		if err := decodeColumn(points[len(points)-count:], chunkOf(group, column.name), column.decode); err != nil {
			return nil, fmt.Errorf("column %s: %w", column.name, err)
		}
	}
	return points, nil
}

// maxGroupRows stops a damaged count from exhausting memory.
const maxGroupRows = 1 << 26

var pointColumns = []struct {
	name   string
	decode func([]Point, parquet.Page)
}{
	{"name", func(points []Point, page parquet.Page) {
		data, names := page.Data(), make([]string, page.Dictionary().Len())
		for i := range names {
			names[i] = page.Dictionary().Index(int32(i)).String()
		}
		for i, index := range data.Int32()[:len(points)] {
			points[i].Name = names[index]
		}
	}},
	{"step", integers(func(p *Point, step int64) { p.Step = step })},
	{"epoch", doubles(func(p *Point, epoch float64) { p.Epoch = epoch })},
	{"time", integers(func(p *Point, micros int64) { p.Time = time.UnixMicro(micros).UTC() })},
	{"elapsed", doubles(func(p *Point, elapsed float64) { p.Elapsed = elapsed })},
	{"value", doubles(func(p *Point, value float64) { p.Value = value })},
}

func integers(set func(*Point, int64)) func([]Point, parquet.Page) {
	return func(points []Point, page parquet.Page) {
		data := page.Data()
		for i, value := range data.Int64()[:len(points)] {
			set(&points[i], value)
		}
	}
}

func doubles(set func(*Point, float64)) func([]Point, parquet.Page) {
	return func(points []Point, page parquet.Page) {
		data := page.Data()
		for i, value := range data.Double()[:len(points)] {
			set(&points[i], value)
		}
	}
}

func decodeColumn(points []Point, chunk parquet.ColumnChunk, decode func([]Point, parquet.Page)) error {
	pages := chunk.Pages()
	defer pages.Close()
	for len(points) > 0 {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
		count := page.NumValues()
		decode(points[:count:len(points)], page)
		parquet.Release(page)
		points = points[count:]
	}
	return nil
}

func chunkOf(group parquet.RowGroup, column string) parquet.ColumnChunk {
	leaf, _ := group.Schema().Lookup(column)
	return group.ColumnChunks()[leaf.ColumnIndex]
}

// mayHold tells from a row group's statistics whether it can have a metric's points.
func mayHold(group parquet.RowGroup, name string) bool {
	least, most, known := chunkOf(group, "name").(*parquet.FileColumnChunk).Bounds()
	return !known || string(least.ByteArray()) <= name && name <= string(most.ByteArray())
}
