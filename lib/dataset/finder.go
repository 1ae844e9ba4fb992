package dataset

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/caplab/caplab/internal/disk"
	"github.com/caplab/caplab/internal/picture"
)

// A finder matches the names in annotations to image files. A name may lack
// its folders or extension, or differ in case, as it can on Windows and macOS.
type finder struct {
	folder
	byStem map[string][]string
}

func newFinder(images folder) finder {
	f := finder{images, map[string][]string{}}
	for _, file := range images.files {
		if isImage(file) {
			f.byStem[stem(file)] = append(f.byStem[stem(file)], images.path(file))
		}
	}
	return f
}

// find returns the path of a record's image, or "" if there is none.
func (f finder) find(r record) (string, error) {
	name := strings.ReplaceAll(r.name, `\`, "/")
	exact, err := filepath.Abs(filepath.Join(r.near, name))
	if filepath.IsAbs(name) {
		exact = filepath.Clean(name)
	}
	candidates := f.byStem[stem(name)]
	// A file outside the folder of images counts only where that has no such name.
	if slices.Contains(candidates, exact) || len(candidates) == 0 && f.dir != "" && disk.IsFile(exact) {
		return exact, err
	}
	var best []string
	most := -1
	for _, candidate := range candidates {
		if likeness := likeness(candidate, name, filepath.Dir(exact)); likeness > most {
			best, most = []string{candidate}, likeness
		} else if likeness == most {
			best = append(best, candidate)
		}
	}
	if len(best) == 0 {
		return "", err
	}
	// Archives often hold a second copy of every image.
	if i := slices.IndexFunc(best[1:], func(other string) bool { return size(other) != size(best[0]) }); i >= 0 {
		return "", fmt.Errorf("%s could be %s or %s; give its folder too", r.name, best[0], best[i+1])
	}
	return best[0], err
}

// likeness ranks the files that share a name's stem. The clues, from the
// strongest: the expected folder, the folders in the name, the extension, and a
// folder of photos rather than one of masks.
func likeness(candidate, name, expected string) (points int) {
	folders := strings.Split(fold(filepath.Dir(candidate)), "/")
	named := path.Base(path.Dir(fold(name)))
	for _, clue := range []bool{
		filepath.Dir(candidate) == expected,
		slices.Contains(folders, named),
		fold(filepath.Base(candidate)) == fold(path.Base(name)),
		slices.Contains([]string{"images", "jpegimages", "img"}, folders[len(folders)-1]),
	} {
		if points *= 2; clue {
			points++
		}
	}
	return points
}

// stem is the part of an image's name by which lists and features refer to it.
func stem(name string) string {
	return withoutExtension(path.Base(fold(strings.ReplaceAll(name, `\`, "/"))))
}

// fold also joins accents to their letters, which macOS stores apart.
func fold(name string) string { return strings.ToLower(norm.NFC.String(name)) }

func withoutExtension(name string) string {
	if isImage(name) {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

func isImage(name string) bool { return picture.Named(name) }

func size(path string) int64 {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return -1
	}
	return info.Size()
}
