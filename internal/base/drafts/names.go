package drafts

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/internal/base/records"
	"github.com/caplab/caplab/internal/base/texttable"
)

// names matches the rows of a table to the images that are being captioned.
type names struct {
	dir string
	// images are the paths as they were given, each file once, and of has the name of a new row for each.
	images []string
	of     map[string]string

	files  locator
	byFile map[string]string
	byName map[string]string // "" for a name that is known to mean none of images
}

// newNames names each image from the table's folder, so that the two can move together.
// An absolute path that leads out of that folder stays as it is.
func newNames(table string, images []string) *names {
	n := &names{dir: filepath.Dir(absolute(table)), of: map[string]string{}, files: locator{}, byFile: map[string]string{}, byName: map[string]string{}}
	for _, image := range images {
		file := n.files.locate(image)
		if n.byFile[file] != "" {
			continue
		}
		name, err := filepath.Rel(n.dir, absolute(image))
		if err != nil || filepath.IsAbs(image) && !filepath.IsLocal(name) {
			name = image
		}
		name = texttable.Plain(strings.ToValidUTF8(filepath.ToSlash(name), "\uFFFD"))
		n.images, n.of[image], n.byFile[file], n.byName[strings.TrimSpace(name)] = append(n.images, image), name, image, image
	}
	return n
}

// resolve returns the image of each row, or "". A row that names no file goes by the rules of
// [imagename], as a data set's does, unless its record shows that it is about another picture.
func (n *names) resolve(rows []records.Row, recorded map[string]*entry) []string {
	images := make([]string, len(rows))
	var loose []int
	named := map[string]bool{}
	for i, row := range rows {
		var settled bool
		if images[i], settled = n.exactly(row.Image); !settled {
			loose = append(loose, i)
		}
		named[images[i]] = true
	}
	if loose == nil {
		return images
	}
	parsed, folders := make([]imagename.Name, len(n.images)), imagename.Folders{}
	for i, image := range n.images {
		parsed[i] = imagename.Parse(n.of[image])
	}
	for _, row := range rows {
		folders.Add(imagename.Parse(row.Image))
	}
	index := imagename.NewIndex(parsed)
	for _, i := range loose {
		found := index.Find(imagename.Parse(rows[i].Image), folders)
		if len(found) != 1 {
			continue
		}
		image, e := n.images[found[0]], recorded[nameDigest(rows[i].Image)]
		if e != nil && e.Content != "" {
			if content, err := fileio.Digest(image); err != nil || !strings.HasPrefix(content, e.Content) {
				continue
			}
		} else if named[image] && path.Base(rows[i].Image) != filepath.Base(image) {
			continue // a.jpg, which is gone, beside a.png
		}
		images[i], n.byName[rows[i].Image] = image, image
	}
	return images
}

// exactly returns the image that a name leads to, from the table's folder or from the working one.
// It is settled even without one, if the name leads to another file.
func (n *names) exactly(name string) (image string, settled bool) {
	if image, known := n.byName[name]; known || name == "" {
		return image, true
	}
	path := filepath.FromSlash(strings.ReplaceAll(name, `\`, "/"))
	for _, candidate := range []string{filepath.Join(n.dir, path), path} {
		if fileio.IsFile(candidate) {
			n.byName[name] = n.byFile[n.files.locate(candidate)]
			return n.byName[name], true
		}
	}
	return "", false
}
