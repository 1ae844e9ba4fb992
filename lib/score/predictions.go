package score

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/caplab/caplab/internal/textfile"
)

// ReadPredictions returns the ID and Caption of each prediction in a file, in
// order and with any duplicates, ready for [Match]. The file is one of:
//
//   - COCO results: a JSON array of {"image_id": …, "caption": …}, or the same
//     objects one to a line
//   - a JSON object from id to caption
//   - a CSV or TSV table of images and captions
//   - a Parquet table with the columns image and caption
//
// The content decides which. A record that cannot be read is an error.
func ReadPredictions(path string) ([]Item, error) {
	items, err := readPredictions(path)
	if err == nil && len(items) == 0 {
		err = errors.New("it holds no predictions")
	}
	switch {
	case err == nil:
		return items, nil
	case strings.Contains(err.Error(), path):
		return nil, err
	default:
		return nil, fmt.Errorf("%s: %w", path, err)
	}
}

func readPredictions(path string) ([]Item, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("predictions must be a file: JSON, CSV, TSV or Parquet")
	}
	magic := make([]byte, len("PAR1"))
	_, _ = io.ReadFull(file, magic) // A shorter file is simply not Parquet.
	extension := strings.ToLower(filepath.Ext(path))
	if string(magic) == "PAR1" || extension == ".parquet" {
		return parquetPredictions(file, info.Size())
	}
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	switch start := strings.TrimSpace(text); {
	case start == "":
		return nil, nil
	case extension == ".json", extension != ".csv" && extension != ".tsv" && (start[0] == '[' || start[0] == '{'):
		return jsonPredictions(text)
	default:
		return tablePredictions(path)
	}
}

func tablePredictions(path string) ([]Item, error) {
	rows, skipped, err := textfile.Captions(path)
	if err != nil {
		return nil, err
	}
	if len(skipped) > 0 {
		return nil, fmt.Errorf("line %d: %s (unreadable rows: %d)", skipped[0].Line, skipped[0].Why, len(skipped))
	}
	items := make([]Item, len(rows))
	for i, row := range rows {
		items[i] = Item{ID: row.Image, Caption: row.Text}
	}
	return items, nil
}
