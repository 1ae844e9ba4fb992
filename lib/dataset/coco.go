package dataset

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/internal/base/records"
)

// cocoFiles finds the captions or instances files of one release. Those of 2014
// and 2017 hold the same images in other splits, so mixing them would leak.
func cocoFiles(kind, parts string) func(folder) []string {
	return func(f folder) []string {
		if files := matching(kind + `_[a-z]+2017\.json`)(f); len(files) > 0 {
			return files
		}
		return matching(kind + parts + `\.json`)(f)
	}
}

// isCOCO recognises annotations that refer to their images by id.
func isCOCO(source *records.Source) bool {
	return source.Has("annotations.0.image_id") && (source.Has("images.0.id") || !source.Has("annotations.0.image") && !source.Has("annotations.0.file_name")) ||
		source.Has("images.0.file_name") && source.Has("annotations") && !source.Has("annotations.0")
}

type cocoImage struct {
	ID       identifier `json:"id"`
	FileName string     `json:"file_name"`
	Filename string     `json:"filename"`
	URL      string     `json:"coco_url"` // which is all that LVIS has
}

// cocoImages adds each image of a file as an annotation, and finds it again by its id.
type cocoImages struct {
	file   *annotationFile
	near   string
	byID   map[string]int // -1 for an id that several images have
	listed bool
}

// readCOCO reads captions or instances, whichever the annotations are.
func (l *loader) readCOCO(source *records.Source, into *annotationFile) error {
	var document struct {
		Images     []cocoImage `json:"images"`
		Categories []struct {
			ID   identifier `json:"id"`
			Name string     `json:"name"`
		} `json:"categories"`
	}
	if err := records.Decode(source, &document); err != nil {
		return err
	}
	name := strings.TrimSuffix(filepath.Base(source.Path), filepath.Ext(source.Path))
	part := name[strings.Index(name, "_")+1:]
	if part != name {
		into.split = imagename.Split(part)
	}
	images := cocoImages{file: into, near: l.cocoFolder(source.Path, part), byID: map[string]int{}, listed: len(document.Images) > 0}
	for _, image := range document.Images {
		images.add(string(image.ID), cmp.Or(image.FileName, image.Filename, image.URL[strings.LastIndex(image.URL, "/")+1:]))
	}
	if !source.Has("annotations.0") {
		return nil
	}
	if source.Has("annotations.0.caption") || !source.Has("annotations.0.category_id") {
		return l.readCOCOCaptions(source, images)
	}
	classes := map[identifier]string{}
	for _, category := range document.Categories {
		classes[category.ID] = category.Name
	}
	return readCOCOInstances(source, images, classes)
}

// cocoFolder returns where a file's images are: captions_val2017.json is about
// those in ../val2017, and CVAT's instances_Train.json about ../images/Train.
func (l *loader) cocoFolder(path, part string) string {
	dir := absolute(filepath.Dir(path))
	for _, relative := range []string{"../" + part, "../images/" + part, part, "images/" + part} {
		if near := filepath.Join(dir, relative); l.finder.holds[near] {
			return near
		}
	}
	return dir
}

func (c cocoImages) add(id, name string) {
	if _, repeated := c.byID[id]; !repeated {
		c.byID[id] = len(c.file.annotations)
	} else if i := c.byID[id]; i >= 0 && c.file.annotations[i].name != cmp.Or(name, id) {
		c.byID[id] = -1
	}
	c.file.annotations = append(c.file.annotations, annotation{place: at(c.file.Path), name: cmp.Or(name, id), near: c.near, id: id})
}

// find returns the image that a row is about. If there is none, it skips the row and returns nil.
func (c cocoImages) find(id string, place records.Place) *annotation {
	if _, known := c.byID[id]; !known && !c.listed && id != "" {
		c.add(id, "") // references for scoring often come without the list
	}
	switch i, known := c.byID[id]; {
	case !known:
		c.file.damaged = append(c.file.damaged, Skip{place.String(), fmt.Sprintf("image_id %s is not among the images", id)})
	case i < 0:
		c.file.damaged = append(c.file.damaged, Skip{place.String(), fmt.Sprintf("several images have the id %s", id)})
	default:
		c.file.annotations[i].rows++
		return &c.file.annotations[i]
	}
	return nil
}

func (l *loader) readCOCOCaptions(source *records.Source, images cocoImages) error {
	table, err := source.Member("annotations").Table()
	if err != nil {
		return err
	}
	fields, err := table.Choose(records.Request{Purpose: l.purpose, Image: "image_id", Caption: l.settings.CaptionField})
	if err != nil {
		return err
	}
	for _, row := range table.Rows(fields) {
		if row.Captions == nil && row.Withdrawn == 0 {
			row.Fault = cmp.Or(row.Fault, "it has no caption")
		}
		if images.file.passOver(row) {
			continue
		}
		if a := images.find(row.Image, row.Place); a != nil {
			a.captions = append(a.captions, row.Captions...)
		}
	}
	images.file.Rows, images.file.Fields = table.Len(), Fields{Image: []string{"images.file_name"}, ID: "images.id", Captions: fields.Captions, Tokens: fields.Tokens, Unused: fields.Unused}
	return nil
}

// readCOCOInstances has a fixed schema, so that the polygons, which are most of the file, are passed over.
func readCOCOInstances(source *records.Source, images cocoImages, classes map[identifier]string) error {
	var document struct {
		Annotations []struct {
			Image    identifier `json:"image_id"`
			Category identifier `json:"category_id"`
			Box      [4]float64 `json:"bbox"` // left, top, width, height
			Crowd    flag       `json:"iscrowd"`
		} `json:"annotations"`
	}
	if err := records.Decode(source, &document); err != nil {
		return err
	}
	images.file.Rows = len(document.Annotations)
	place := records.Place{Prefix: source.Path + ", annotation "}
	for _, o := range document.Annotations {
		if place.Number++; classes[o.Category] == "" {
			images.file.damaged = append(images.file.damaged, Skip{place.String(), "it has no known category_id"})
		} else if a := images.find(string(o.Image), place); a != nil {
			a.objects = append(a.objects, Object{classes[o.Category], [4]float64{o.Box[0], o.Box[1], o.Box[0] + o.Box[2], o.Box[1] + o.Box[3]}, bool(o.Crowd)})
		}
	}
	return nil
}

// A flag is 1 or true, as exporters differ.
type flag bool

func (f *flag) UnmarshalJSON(data []byte) error {
	*f = flag(slices.Contains([]string{"1", "true"}, strings.Trim(string(data), `"`)))
	return nil
}

// An identifier is a JSON string or number.
type identifier string

func (i *identifier) UnmarshalJSON(data []byte) error {
	switch {
	case data[0] == '-' || '0' <= data[0] && data[0] <= '9':
		*i = identifier(strings.TrimSuffix(string(data), ".0"))
	case json.Unmarshal(data, (*string)(i)) != nil:
		return errors.New("an image's name or id must be text or a number")
	}
	return nil
}
