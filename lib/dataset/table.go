package dataset

import (
	"fmt"
	"path/filepath"

	"github.com/caplab/caplab/internal/textfile"
)

// readTable reads rows of an image and a caption: both Flickr sets, in all
// their forms, and users' own tables.
func readTable(path string, into *reading) error {
	rows, skipped, err := textfile.Captions(path)
	near := filepath.Dir(path)
	for _, row := range rows {
		into.records = append(into.records, record{
			where: fmt.Sprint(path, ":", row.Line), name: row.Image, near: near, split: row.Split, captions: []string{row.Text},
		})
	}
	for _, row := range skipped {
		into.damaged = append(into.damaged, Skip{fmt.Sprint(path, ":", row.Line), "the row " + row.Why})
	}
	return err
}

// onlyTable finds a table under any name, if there is no doubt which is meant.
func onlyTable(f folder) []string {
	if tables := matching(`[^/]+\.[ct]sv`)(f); len(tables) == 1 {
		return tables
	}
	return nil
}
