package dataset

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"github.com/caplab/caplab/internal/base/records"
)

func isKarpathy(source *records.Source) bool {
	return source.Has("images.0.sentences") && source.Has("images.0.filename") &&
		(source.Has("images.0.sentences.0.raw") || source.Has("images.0.sentences.0.tokens") || !source.Has("images.0.sentences.0"))
}

// readKarpathy reads the files of Karpathy and Fei-Fei (2015), which carry the
// splits that most papers use.
func readKarpathy(source *records.Source, into *annotationFile) error {
	var document struct {
		Images []struct {
			Folder    string     `json:"filepath"`
			Name      string     `json:"filename"`
			Split     string     `json:"split"`
			ID        identifier `json:"imgid"`
			COCOID    identifier `json:"cocoid"`
			Sentences []struct {
				Raw    string   `json:"raw"`
				Tokens []string `json:"tokens"`
			} `json:"sentences"`
		} `json:"images"`
	}
	if err := records.Decode(source, &document); err != nil {
		return err
	}
	into.Rows, into.Fields = len(document.Images), Fields{Image: []string{"filename"}, Captions: []string{"sentences"}, Split: "split"}
	place, near := records.Place{Prefix: source.Path + ", image "}, absolute(filepath.Dir(source.Path))
	for _, image := range document.Images {
		if place.Number++; image.Name == "" {
			into.damaged = append(into.damaged, Skip{place.String(), "it has no filename"})
			continue
		}
		a := annotation{place: place, name: path.Join(image.Folder, image.Name), near: near, split: image.Split}
		if image.COCOID != "" { // which is what COCO's own tools go by
			a.id, a.secondID, into.Fields.ID = string(image.COCOID), string(image.ID), "cocoid"
		} else if image.ID != "" {
			a.id, into.Fields.ID = string(image.ID), "imgid"
		}
		for _, sentence := range image.Sentences {
			a.captions = append(a.captions, cmp.Or(sentence.Raw, strings.Join(sentence.Tokens, " ")))
		}
		into.add(a)
	}
	return nil
}
