package dataset

import (
	"path/filepath"
	"strings"

	"github.com/caplab/caplab/internal/disk"
	"github.com/caplab/caplab/internal/textfile"
)

// sidecars finds the images of a folder in which they have a .txt beside them.
// Those that lack one are returned too, so that they are counted.
func sidecars(f folder) (images []string) {
	texts := map[string]bool{}
	for _, file := range matching(`[^/]+\.txt`)(f) {
		texts[file[:len(file)-len(".txt")]] = true
	}
	found := false
	for _, file := range f.files {
		if isImage(file) {
			images = append(images, file)
			found = found || texts[file] || texts[withoutExtension(file)]
		}
	}
	if !found {
		return nil
	}
	return images
}

// readSidecar takes each line of an image's .txt as a caption.
func readSidecar(image string, into *reading) error {
	r := record{where: image, name: filepath.Base(image), near: filepath.Dir(image)}
	stem := withoutExtension(image)
	for _, path := range []string{stem + ".txt", stem + ".TXT", image + ".txt"} {
		if !disk.IsFile(path) {
			continue
		}
		content, err := textfile.Read(path)
		if err != nil {
			return err
		}
		for line := range strings.Lines(content) {
			if line = strings.TrimSpace(line); line != "" {
				r.captions = append(r.captions, line)
			}
		}
		break
	}
	into.records = append(into.records, r)
	return nil
}
