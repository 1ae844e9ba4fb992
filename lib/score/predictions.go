package score

import (
	"fmt"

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
	source, err := records.Open(path)
	if err != nil {
		return nil, err
	}
	if source.Has("images.#") && captionField == "" && (source.Has("annotations.#") || source.Has("images.0.sentences")) {
		return nil, fmt.Errorf("%s: this looks like a data set's annotations, not predictions", path)
	}
	table, err := source.Table()
	if err != nil {
		return nil, err
	}
	if table.Len() == 0 {
		return nil, fmt.Errorf("%s: it holds no predictions; expected rows of an image's name and its caption, such as: dog.jpg,A dog runs", path)
	}
	fields, err := table.Choose(records.Request{Purpose: records.Predictions, Image: imageField, Caption: captionField})
	if err != nil {
		return nil, err
	}
	items := make([]Item, 0, table.Len())
	for _, row := range table.Rows(fields) {
		switch {
		case row.Fault != "":
			return nil, fmt.Errorf("%s: %s", row.Place, row.Fault)
		case row.Image == "":
			return nil, fmt.Errorf("%s: its image has no name", row.Place)
		case len(row.Captions) == 0:
			return nil, fmt.Errorf("%s: it has no text in %q", row.Place, fields.Captions[0])
		}
		if imageField != "" {
			row.ID = ""
		}
		for _, caption := range row.Captions {
			items = append(items, Item{ID: row.Image, Caption: caption, AnnotationID: row.ID})
		}
	}
	return items, nil
}
