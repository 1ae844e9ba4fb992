package dataset

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/textfile"
)

// cocoFiles finds the captions or instances files of one release. Those of 2014
// and 2017 hold the same images in other splits, so mixing them would leak.
func cocoFiles(kind string) func(folder) []string {
	return func(f folder) []string {
		if files := matching(kind + `_[a-z]+2017\.json`)(f); len(files) > 0 {
			return files
		}
		return matching(kind + `_(train|val|test)[^/]*\.json`)(f)
	}
}

type cocoDocument struct {
	Images      []cocoImage `json:"images"`
	Annotations []struct {
		Image    identifier `json:"image_id"`
		Caption  *string    `json:"caption"`
		Category identifier `json:"category_id"`
		Box      [4]float64 `json:"bbox"` // left, top, width, height
		Crowd    flag       `json:"iscrowd"`
	} `json:"annotations"`
	Categories []struct {
		ID   identifier `json:"id"`
		Name string     `json:"name"`
	} `json:"categories"`
}

type cocoImage struct {
	ID   identifier `json:"id"`
	Name string     `json:"file_name"`
}

// A flag is 1 or true, as exporters differ.
type flag bool

func (f *flag) UnmarshalJSON(data []byte) error {
	*f = flag(slices.Contains([]string{"1", "true"}, strings.Trim(string(data), `"`)))
	return nil
}

// readCOCO reads captions or instances, whichever the annotations are.
func readCOCO(path string, into *reading) error {
	var document cocoDocument
	if err := textfile.ReadJSON(path, &document); err != nil {
		return err
	}
	classes := map[identifier]string{}
	for _, category := range document.Categories {
		classes[category.ID] = category.Name
	}
	// captions_val2017.json is about the images in ../val2017.
	_, part, _ := strings.Cut(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), "_")
	blank := record{where: path, near: filepath.Join(filepath.Dir(path), "..", part), split: splitNamed(part)}
	index := map[identifier]int{}
	add := func(image cocoImage) {
		r := blank
		r.name = cmp.Or(image.Name, string(image.ID))
		index[image.ID], into.records = len(into.records), append(into.records, r)
	}
	for _, image := range document.Images {
		add(image)
	}
	for i, a := range document.Annotations {
		where := fmt.Sprintf("%s, annotation %d", path, i+1)
		if _, listed := index[a.Image]; !listed && len(document.Images) == 0 && a.Image != "" {
			add(cocoImage{ID: a.Image}) // references for scoring often come without the list
		} else if !listed {
			into.damaged = append(into.damaged, Skip{where, fmt.Sprintf("image_id %s is not among the images", a.Image)})
			continue
		}
		switch r := &into.records[index[a.Image]]; {
		case a.Caption != nil:
			r.captions = append(r.captions, *a.Caption)
		case classes[a.Category] != "":
			box := [4]float64{a.Box[0], a.Box[1], a.Box[0] + a.Box[2], a.Box[1] + a.Box[3]}
			r.objects = append(r.objects, Object{classes[a.Category], box, bool(a.Crowd)})
		default:
			into.damaged = append(into.damaged, Skip{where, "it has neither a caption nor a known category_id"})
		}
	}
	return nil
}
