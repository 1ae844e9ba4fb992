package dataset

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/internal/base/records"
)

// sidecarNames are the names that an image's text may have, with the likeliest first.
func sidecarNames(image string) []string {
	stem := imagename.WithoutExtension(image)
	return []string{stem + ".txt", stem + ".TXT", image + ".txt", stem + ".caption", image + ".caption"}
}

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
			found = found || slices.ContainsFunc(sidecarNames(file), func(name string) bool { return texts[name] })
		}
	}
	if !found {
		return nil
	}
	return images
}

func readSidecar(root folder, file string, into *annotationFile) error {
	image := root.path(file)
	a := annotation{place: at(image), name: filepath.Base(image), near: filepath.Dir(image)}
	for _, path := range sidecarNames(image) {
		if info, err := os.Lstat(path); err != nil || info.IsDir() {
			continue
		}
		into.paths = append(into.paths, path)
		content, err := fileio.ReadText(path)
		if err != nil {
			return err
		}
		var paragraphs bool
		if a.captions, paragraphs = records.CaptionsIn(content); paragraphs {
			into.paragraphs++
		}
		break
	}
	into.add(a)
	return nil
}
