package dataset

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/imagefile"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/imagename"
)

// A claim is one way in which annotations name an image, and the file that it comes to.
type claim struct {
	query
	first  *annotation
	parsed imagename.Name
	// found has the file, or several while it is not settled which.
	found []string
	// doubt says why there is no file, if not because there is none of that name.
	doubt string
	// alias names the image where it has no file.
	alias string
	// namesake says that only its extension tells it from another image.
	namesake bool
}

func (c *claim) path() string {
	if len(c.found) != 1 {
		return ""
	}
	return c.found[0]
}

// settleClaims finds the image of each annotation in files, which are of one
// format. It returns the claim of each, in their order.
func (l *loader) settleClaims(ctx context.Context, files []*annotationFile) (each []*claim, err error) {
	if len(files) == 0 {
		return nil, nil
	}
	type key struct {
		query
		path string
	}
	var claims []*claim
	byKey, folders, nears := map[key]*claim{}, imagename.Folders{}, map[string]bool{}
	for _, file := range files {
		for i := range file.annotations {
			a := &file.annotations[i]
			k := key{query{name: a.name, near: a.near, split: imagename.Split(cmp.Or(a.split, file.split, file.folder))}, a.path}
			if byKey[k] == nil {
				c := &claim{query: k.query, first: a, parsed: imagename.Parse(a.name)}
				folders.Add(c.parsed)
				byKey[k], claims, nears[a.near] = c, append(claims, c), true
			}
			each = append(each, byKey[k])
		}
	}
	for _, c := range claims {
		if c.confined = files[0].perImage || len(nears) > 1; c.first.path != "" {
			c.found = []string{c.first.path}
		} else if imagefile.Unread(c.name) == nil {
			c.found = l.finder.findAmong(c.query, folders)
		}
	}
	if err := settleCopies(ctx, claims); err != nil {
		return nil, err
	}
	l.settleRivals(claims, files[0].perImage)
	nameTheFileless(claims)
	return each, nil
}

// settleCopies takes the first of several files if they have the same content,
// since archives often hold a second copy of every image.
func settleCopies(ctx context.Context, claims []*claim) error {
	size := func(path string) int64 {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
		return -1
	}
	var alike []*claim
	var paths []string
	for _, c := range claims {
		if len(c.found) < 2 {
			continue
		}
		first := size(c.found[0])
		if i := slices.IndexFunc(c.found[1:], func(other string) bool { return first < 0 || size(other) != first }); i >= 0 {
			c.undecided(i + 1)
		} else {
			alike, paths = append(alike, c), append(paths, c.found...)
		}
	}
	if alike == nil {
		return nil
	}
	hashes, err := cache.Hashes(ctx, paths...)
	if err != nil {
		return err
	}
	for _, c := range alike {
		own := hashes[:len(c.found)]
		hashes = hashes[len(own):]
		if i := slices.IndexFunc(own, func(hash string) bool { return hash != own[0] }); i >= 0 {
			c.undecided(i)
		} else {
			c.found = c.found[:1]
		}
	}
	return nil
}

func (c *claim) undecided(other int) {
	c.found, c.doubt = nil, fmt.Sprintf("%s could be %s or %s; give its folder too", c.name, c.found[0], c.found[other])
}

// settleRivals takes a file away from the claims that came to it by a likeness
// alone, where they cannot all mean it.
func (l *loader) settleRivals(claims []*claim, perImage bool) {
	byPath := map[string][]*claim{}
	for _, c := range claims {
		if c.path() != "" && c.first.path == "" {
			byPath[c.path()] = append(byPath[c.path()], c)
		}
	}
	for path, group := range byPath {
		if len(group) < 2 {
			continue
		}
		image, names := imagename.Parse(path), make([]imagename.Name, len(group))
		for i, c := range group {
			names[i] = c.parsed
		}
		splits := imagename.Parse(inside(l.finder.dir, path)).Splits()
		atHome := func(c *claim) bool { return slices.Contains(splits, c.split) }
		closest, splitAtHome := imagename.Best(group, func(c *claim) int { return imagename.Agreement(c.parsed, image) }), slices.ContainsFunc(group, atHome)
		for i, rival := range imagename.Rivals(names, image) {
			switch c := group[i]; {
			case c.exact() == path:
			case splitAtHome && c.split != "" && !atHome(c), perImage && !slices.Contains(closest, c):
				c.found = nil // its own image is missing, and this is a namesake
			case rival:
				c.found, c.doubt = nil, fmt.Sprintf("%s is ambiguous: it is one of %d different names that end in %s", c.name, len(group), filepath.Base(path))
			}
		}
	}
}

// nameTheFileless sets the alias by which claims without a file are told apart.
// One name in two splits or folders is two images, since nothing shows otherwise.
func nameTheFileless(claims []*claim) {
	byName := map[string][]*claim{}
	for _, c := range claims {
		if c.path() == "" {
			name := imagename.WithoutExtension(c.name)
			c.alias, byName[name] = c.name, append(byName[name], c)
		}
	}
	for _, group := range byName {
		splits := slices.ContainsFunc(group, func(c *claim) bool { return c.split != group[0].split && c.split != "" && group[0].split != "" })
		folders := slices.ContainsFunc(group, func(c *claim) bool { return c.near != group[0].near })
		extension := ""
		for _, c := range group {
			extension = cmp.Or(extension, c.parsed.Extension)
		}
		for _, c := range group {
			if c.parsed.Extension == "" || c.parsed.Extension == extension {
				c.alias = group[0].name
			}
			if splits {
				c.alias = path.Join(c.split, c.alias)
			} else if folders {
				c.alias = path.Join(filepath.Base(c.near), c.alias)
			}
			c.namesake = c.parsed.Extension != "" && c.parsed.Extension != extension
		}
	}
}

// key is equal for the claims, of any format, that are about one image.
func (c *claim) key() string {
	if c.namesake {
		return c.alias
	}
	return cmp.Or(c.path(), imagename.WithoutExtension(c.alias))
}
