package score

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

func parquetPredictions(r io.ReaderAt, size int64) (items []Item, err error) {
	defer func() { // The Parquet library panics on some damaged files.
		if fault := recover(); fault != nil {
			items, err = nil, fmt.Errorf("not a readable Parquet file: %v", fault)
		}
	}()
	file, err := parquet.OpenFile(r, size)
	if err != nil {
		return nil, fmt.Errorf("not a readable Parquet file: %w", err)
	}
	ids, err := readColumn(file, []string{"image", "image_id"}, parquet.ByteArray, parquet.Int32, parquet.Int64)
	if err != nil {
		return nil, err
	}
	captions, err := readColumn(file, []string{"caption"}, parquet.ByteArray)
	if err != nil {
		return nil, err
	}
	if len(ids) != len(captions) {
		return nil, fmt.Errorf("it has %d images and %d captions", len(ids), len(captions))
	}
	for i, id := range ids {
		items = append(items, Item{ID: id, Caption: captions[i]})
	}
	return items, nil
}

// readColumn reads, as text, the first of the named columns that the file has.
func readColumn(file *parquet.File, names []string, kinds ...parquet.Kind) ([]string, error) {
	for _, name := range names {
		column := file.Root().Column(name)
		if column == nil {
			continue
		}
		if !column.Leaf() || column.Repeated() || !slices.Contains(kinds, column.Type().Kind()) {
			return nil, fmt.Errorf("column %q must hold strings", name)
		}
		texts, err := readPages(column.Pages())
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", name, err)
		}
		return texts, nil
	}
	var present []string
	for _, column := range file.Root().Columns() {
		present = append(present, column.Name())
	}
	return nil, fmt.Errorf("it has no column %q, only %s", names[0], strings.Join(present, ", "))
}

func readPages(pages parquet.Pages) ([]string, error) {
	defer func() { _ = pages.Close() }()
	var texts []string
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return texts, nil
		} else if err != nil {
			return nil, err
		}
		if texts, err = appendValues(texts, page.Values()); err != nil {
			return nil, err
		}
	}
}

func appendValues(texts []string, reader parquet.ValueReader) ([]string, error) {
	values := make([]parquet.Value, 256)
	for {
		n, err := reader.ReadValues(values)
		for _, value := range values[:n] {
			if value.IsNull() {
				return nil, fmt.Errorf("row %d is null", len(texts)+1)
			}
			texts = append(texts, value.String())
		}
		if errors.Is(err, io.EOF) {
			return texts, nil
		} else if err != nil {
			return nil, err
		}
	}
}
