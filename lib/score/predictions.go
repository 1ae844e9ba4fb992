package score

import (
	"github.com/caplab/caplab/internal/base/records"
)

// ReadPredictions returns the ID and Caption of each prediction in a file, in
// order and with any duplicates, ready for [Match]. The file is COCO results,
// a JSON object from id to caption, or any table of images and captions: JSON
// Lines, CSV, TSV, Parquet or a workbook.
//
// The content decides which, and which fields to read. A record that cannot be
// read is an error, and so is a file in which several fields could be the prediction.
// imageField and captionField name the fields where that is so, and are otherwise empty.
func ReadPredictions(path, imageField, captionField string) ([]Item, error) {
	rows, _, err := records.ReadPredictions(path, imageField, captionField)
	var items []Item
	for _, row := range rows {
		items = append(items, Item{ID: row.Image, Caption: row.Captions[0], AnnotationID: row.ID})
	}
	return items, err
}
