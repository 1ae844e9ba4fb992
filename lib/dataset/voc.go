package dataset

import (
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/imagename"
)

// vocFiles finds VOC's Annotations folder, or the XML that labelling tools save
// beside each image.
func vocFiles(f folder) (files []string) {
	if files := matching(`annotations/.+\.xml`)(f); len(files) > 0 {
		return files
	}
	candidates := matching(`[^/]+\.xml`)(f)
	if len(candidates) == 0 {
		return nil
	}
	images := map[string]bool{}
	for _, file := range f.files {
		images[imagename.WithoutExtension(file)] = imagefile.Named(file) || images[imagename.WithoutExtension(file)]
	}
	for _, file := range candidates {
		if images[file[:len(file)-len(".xml")]] {
			files = append(files, file)
		}
	}
	return files
}

var underAnnotations = regexp.MustCompile(`(?i)^(.*/)?annotations/(.+)\.xml$`)

// readVOC keeps the objects marked difficult, as a caption would name them. The
// boxes of a person's parts lie a level deeper, and are not read.
func (l *loader) readVOC(file string, into *annotationFile) error {
	path := l.root.path(file)
	content, err := fileio.ReadText(path)
	if err != nil {
		return err
	}
	var document struct {
		XMLName xml.Name `xml:"annotation"`
		Objects []struct {
			Name   string  `xml:"name"`
			Left   float64 `xml:"bndbox>xmin"`
			Top    float64 `xml:"bndbox>ymin"`
			Right  float64 `xml:"bndbox>xmax"`
			Bottom float64 `xml:"bndbox>ymax"`
		} `xml:"object"`
	}
	decoder := xml.NewDecoder(strings.NewReader(content))
	// The text is decoded already, whatever encoding its first line declares.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	if err := decoder.Decode(&document); err != nil {
		return fmt.Errorf("%s: not a VOC annotation: %w", path, err)
	}
	// The file's own name is trusted over <filename>, which renaming leaves stale.
	a := annotation{place: at(path), name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), near: filepath.Dir(path), objects: []Object{}}
	// Folders under Annotations mirror those under JPEGImages.
	if parts := underAnnotations.FindStringSubmatch(file); parts != nil {
		a.name, a.near = parts[2], l.root.path(parts[1]+"JPEGImages")
	} else if strings.EqualFold(filepath.Base(a.near), "annotations") {
		a.near = filepath.Join(a.near, "..", "JPEGImages")
	}
	for _, o := range document.Objects {
		if class := strings.TrimSpace(o.Name); class != "" {
			a.objects = append(a.objects, Object{Class: class, Box: [4]float64{o.Left, o.Top, o.Right, o.Bottom}})
		}
	}
	into.add(a)
	return nil
}
