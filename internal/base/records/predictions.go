package records

import "fmt"

// ReadPredictions returns a row for each caption in a file of predictions. A record that
// cannot be read is an error. The names of the fields may be empty.
func ReadPredictions(path, imageField, captionField string) ([]Row, Fields, error) {
	source, err := Open(path)
	if err != nil {
		return nil, Fields{}, err
	}
	if source.Has("images.#") && captionField == "" && (source.Has("annotations.#") || source.Has("images.0.sentences")) {
		return nil, Fields{}, fmt.Errorf("%s: this looks like a data set's annotations, not predictions", path)
	}
	table, err := source.Table()
	if err != nil {
		return nil, Fields{}, err
	}
	if table.Len() == 0 {
		return nil, Fields{}, fmt.Errorf("%s: it holds no predictions; expected rows of an image's name and its caption, such as: dog.jpg,A dog runs", path)
	}
	fields, err := table.Choose(Request{Purpose: Predictions, Image: imageField, Caption: captionField})
	if err != nil {
		return nil, Fields{}, err
	}
	rows := make([]Row, 0, table.Len())
	for _, row := range table.Rows(fields) {
		switch {
		case row.Fault != "":
			return nil, Fields{}, fmt.Errorf("%s: %s", row.Place, row.Fault)
		case row.Image == "":
			return nil, Fields{}, fmt.Errorf("%s: its image has no name", row.Place)
		case len(row.Captions) == 0:
			return nil, Fields{}, fmt.Errorf("%s: it has no text in %q", row.Place, fields.Captions[0])
		}
		if imageField != "" {
			row.ID = ""
		}
		for _, caption := range row.Captions {
			row.Captions = []string{caption}
			rows = append(rows, row)
		}
	}
	return rows, fields, nil
}
