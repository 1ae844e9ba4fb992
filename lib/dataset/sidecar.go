package dataset

import (
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/internal/base/records"
)

// sidecars finds the images of a folder in which they have a text beside them.
// Those that lack one are returned too, so that they are counted.
func sidecars(f folder) (images []string) {
	texts := map[string]bool{}
	for _, file := range matching(`[^/]+\.(txt|caption)`)(f) {
		texts[file] = true
	}
	found := false
	for _, file := range f.files {
		if len(texts) > 0 && imagefile.Named(file) {
			images = append(images, file)
			found = found || slices.ContainsFunc(imagename.Sidecars(file), func(name string) bool { return texts[name] })
		}
	}
	if !found {
		return nil
	}
	return images
}

// readSidecar reads an image's likeliest text. Behind one that a model wrote first, it reads the next too.
func (l *loader) readSidecar(file string, into *annotationFile) error {
	image := l.root.path(file)
	a := annotation{place: at(image), name: filepath.Base(image), near: filepath.Dir(image)}
	texts, err := l.ledger.Sidecars(image)
	for _, text := range texts {
		var paragraphs bool
		a.captions, paragraphs = records.CaptionsIn(text.Content)
		if paragraphs {
			into.paragraphs++
		}
		a.by, into.paths = text.Verdict, append(into.paths, text.Path)
		into.add(a)
	}
	if len(texts) == 0 && err == nil {
		into.add(a)
	}
	into.Rows += max(len(texts)-1, 0)
	return err
}
