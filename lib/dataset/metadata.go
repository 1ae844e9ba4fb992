package dataset

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/durable"
	"github.com/caplab/caplab/internal/textfile"
)

// An entry is one line of metadata.jsonl, the layout of Hugging Face's image
// folders and the one that caplab writes.
type entry struct {
	FileName identifier `json:"file_name"`
	Split    string     `json:"split,omitempty"`
	Captions texts      `json:"captions"`
	// Other tools keep objects under this key in forms of their own, which are passed over.
	Objects json.RawMessage `json:"objects,omitempty"`

	// Other names for FileName and Captions.
	Image    identifier `json:"image,omitempty"`
	Filename identifier `json:"filename,omitempty"`
	ImageID  identifier `json:"image_id,omitempty"`
	Caption  texts      `json:"caption,omitempty"`
	Text     texts      `json:"text,omitempty"`
}

func (e entry) name() string { return string(cmp.Or(e.FileName, e.Filename, e.Image, e.ImageID)) }

func readMetadata(path string, into *reading) error {
	if strings.EqualFold(filepath.Ext(path), ".csv") {
		return readTable(path, into)
	}
	content, err := textfile.Read(path)
	if err != nil {
		return err
	}
	return readEntryLines(path, content, into)
}

func readEntryLines(path, content string, into *reading) error {
	for i, line := range strings.Split(content, "\n") {
		var e entry
		if strings.TrimSpace(line) == "" {
			continue
		} else if err := textfile.DecodeJSON(path, i+1, line, &e); err != nil {
			into.damaged = append(into.damaged, skipFor(path, err))
			continue
		}
		into.addEntry(e, path, fmt.Sprint(path, ":", i+1))
	}
	return nil
}

func readEntryList(path, content string, into *reading) error {
	var entries []entry
	err := textfile.DecodeJSON(path, 1, content, &entries)
	for i, e := range entries {
		into.addEntry(e, path, fmt.Sprintf("%s, item %d", path, i+1))
	}
	return err
}

func (r *reading) addEntry(e entry, path, where string) {
	if e.name() == "" {
		r.damaged = append(r.damaged, Skip{where, "it has no file_name"})
		return
	}
	var objects []Object
	if json.Unmarshal(e.Objects, &objects) != nil || slices.ContainsFunc(objects, func(o Object) bool { return o.Class == "" }) {
		objects = nil
	}
	r.records = append(r.records, record{
		where: where, name: e.name(), near: filepath.Dir(path), split: e.Split,
		captions: slices.Concat(e.Captions, e.Caption, e.Text), objects: objects,
	})
}

// Save writes the data set as dir/metadata.jsonl, which [Load] reads back with
// the same captions, objects and splits. The images stay where they are.
func (d *Dataset) Save(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	return durable.Write(filepath.Join(dir, "metadata.jsonl"), func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		for _, image := range d.Images {
			name := cmp.Or(image.Path, image.ID)
			if inside, err := filepath.Rel(dir, image.Path); err == nil && filepath.IsLocal(inside) {
				name = filepath.ToSlash(inside)
			}
			e := entry{FileName: identifier(name), Split: image.Split, Captions: image.Captions}
			if image.Objects != nil {
				if e.Objects, err = json.Marshal(image.Objects); err != nil {
					return err
				}
			}
			if err := encoder.Encode(e); err != nil {
				return err
			}
		}
		return nil
	})
}
