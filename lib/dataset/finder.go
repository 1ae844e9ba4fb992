package dataset

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/imagename"
)

// A finder matches the names in annotations to image files, by the rules of [imagename].
type finder struct {
	dir   string
	paths []string
	names []imagename.Name // of paths, from dir
	index *imagename.Index // made when a name is first not found as it is written
	// numberedBySplit has the splits whose folders use the same names as another's.
	numberedBySplit map[string]bool
	// listed has every path, and holds every folder with an image at any depth.
	listed, holds map[string]bool
	hasImages     bool
	// anywhere says that a path which leads out of dir is as good as one inside it.
	anywhere bool
}

func newFinder(images folder, anywhere bool) *finder {
	f := &finder{dir: images.dir, listed: map[string]bool{}, holds: map[string]bool{}, anywhere: anywhere}
	for _, file := range images.files {
		// Downloads are often saved without an extension.
		if named := imagefile.Named(file); named || path.Ext(file) == "" {
			path := images.path(file)
			f.paths, f.listed[path], f.hasImages = append(f.paths, path), true, f.hasImages || named
			for dir := filepath.Dir(path); !f.holds[dir] && len(dir) >= len(f.dir); dir = filepath.Dir(dir) {
				f.holds[dir] = true
			}
		}
	}
	return f
}

func (f *finder) makeIndex() {
	f.numberedBySplit = map[string]bool{}
	splitOf := map[string]string{}
	for _, path := range f.paths {
		name := imagename.Parse(inside(f.dir, path))
		if splits := name.Splits(); splits != nil && splits[0] != trainval {
			if other := splitOf[name.Stem]; other != "" && other != splits[0] {
				f.numberedBySplit[other], f.numberedBySplit[splits[0]] = true, true
			}
			splitOf[name.Stem] = splits[0]
		}
		f.names = append(f.names, name)
	}
	f.index = imagename.NewIndex(f.names)
}

// A query is a name, and what its annotation says of where the image should be.
type query struct {
	name, near, split string
	// confined says that near has its own images, so that those elsewhere are another file's.
	confined bool
}

func (q query) exact() string {
	name := filepath.FromSlash(strings.ReplaceAll(q.name, `\`, "/"))
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(q.near, name)
}

// find returns the files that fit a query best. Several mean that it is ambiguous.
func (f *finder) find(q query) []string { return f.findAmong(q, nil) }

// findAmong is find for one of many names, which speak of the given folders.
func (f *finder) findAmong(q query, folders imagename.Folders) (paths []string) {
	exact := q.exact()
	if f.dir == "" || q.name == "" {
		return nil
	} else if f.listed[exact] && (imagefile.Named(exact) || imagefile.Is(exact)) {
		return []string{exact}
	}
	if f.index == nil {
		f.makeIndex()
	}
	name := imagename.Parse(q.name)
	found := f.index.Candidates(name, folders)
	if q.confined && f.holds[q.near] {
		found = slices.DeleteFunc(found, func(i int) bool { return inside(q.near, f.paths[i]) == "" })
	}
	// A row's split may differ from its image's folder, as Karpathy's do, unless the folders share names.
	if split := imagename.Split(q.split); f.numberedBySplit[split] && name.Folders == nil {
		found = slices.DeleteFunc(found, func(i int) bool { return f.names[i].Splits() != nil && !slices.Contains(f.names[i].Splits(), split) })
	}
	if (len(found) == 0 || f.anywhere && inside(f.dir, exact) == "") && isRegular(exact) {
		return []string{exact}
	}
	// The clues, from the strongest.
	found = imagename.Prefer(found, func(i int) bool { return f.names[i].Extension != "" })
	found = imagename.Prefer(found, func(i int) bool { return filepath.Dir(f.paths[i]) == filepath.Dir(exact) })
	found = imagename.Best(found, func(i int) int { return imagename.Agreement(name, f.names[i]) })
	found = imagename.Prefer(found, func(i int) bool { return slices.Contains(f.names[i].Splits(), imagename.Split(q.split)) })
	found = imagename.Prefer(found, func(i int) bool { return f.names[i].Extension == name.Extension })
	found = imagename.Prefer(found, func(i int) bool { return inside(q.near, f.paths[i]) != "" })
	found = imagename.Prefer(found, func(i int) bool { // photos, and not their masks
		return slices.Contains([]string{"images", "jpegimages", "img"}, strings.ToLower(filepath.Base(filepath.Dir(f.paths[i]))))
	})
	for _, i := range found {
		paths = append(paths, f.paths[i])
	}
	return paths
}
