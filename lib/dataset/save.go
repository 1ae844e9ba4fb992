package dataset

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/base/records"
)

// The files of a saved data set.
const (
	MetadataFile   = "metadata.jsonl"
	VocabularyFile = "vocabulary.json"
)

// An entry is one line of metadata.jsonl, the layout of Hugging Face's image folders.
type entry struct {
	FileName string   `json:"file_name"`
	ID       string   `json:"image_id,omitempty"`
	Split    string   `json:"split,omitempty"`
	Question string   `json:"question,omitempty"`
	Captions []string `json:"captions"`
	Status   string   `json:"status,omitempty"`
	Objects  []Object `json:"objects,omitzero"`
}

// Save writes the data set as dir/metadata.jsonl, which [Load] reads back with
// the same captions, objects and splits. The images stay where they are. It
// replaces no file that caplab did not write.
func (d *Dataset) Save(dir string) error {
	return output.Write(context.Background(), filepath.Join(dir, MetadataFile), false, func(w io.Writer) error { return d.WriteMetadata(w, dir) })
}

// WriteMetadata writes what [Dataset.Save] would put in dir.
func (d *Dataset) WriteMetadata(w io.Writer, dir string) error {
	dir = absolute(dir)
	needsIDs := slices.ContainsFunc(d.Images, func(image Image) bool {
		return image.AnnotationID != "" && image.AnnotationID != imagename.Parse(image.ID).Number()
	})
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, image := range d.Images {
		e := entry{FileName: cmp.Or(inside(dir, image.Path), image.Path, d.Picture(image)), Question: image.Prompt, Split: image.Split, Captions: image.Captions, Objects: image.Objects}
		if image.DraftedBy != "" {
			e.Status = records.Draft
		}
		if needsIDs {
			e.ID = image.AnnotationID
		}
		if err := encoder.Encode(e); err != nil {
			return err
		}
	}
	return nil
}

// isSaved recognises a saved data set that has no mark, or has been edited since.
func isSaved(path string) bool {
	source, err := records.Open(path)
	return err == nil && source.Has("file_name") && source.Has("captions")
}
