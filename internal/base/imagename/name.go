// Package imagename decides when two spellings name the same image. Annotations,
// split lists and predictions all go by its rules.
//
// A name may lack its folders or its extension, differ in case, or be a path on
// another machine or a URL. What it does say must not be contradicted.
package imagename

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/caplab/caplab/internal/base/imagefile"
)

// A Name is an image's name in parts, each folded to lower case.
type Name struct {
	Folders   []string
	Stem      string
	Extension string // empty unless it is an image's
	URL       string // all but the scheme, if the name is one
}

// Parse reads a file's name, a path with either kind of slash, or a URL.
func Parse(name string) (n Name) {
	name = strings.ReplaceAll(strings.TrimSpace(name), `\`, "/")
	if scheme, rest, ok := strings.Cut(name, "://"); ok && !strings.ContainsAny(scheme, "/ ") {
		n.URL = rest
		name, _, _ = strings.Cut(rest, "?")
		if plain, err := url.PathUnescape(name); err == nil {
			name = plain
		}
	}
	folders, base := path.Split(Fold(name))
	for folder := range strings.SplitSeq(folders, "/") {
		if folder != "" && folder != "." && folder != ".." {
			n.Folders = append(n.Folders, folder)
		}
	}
	n.Stem = WithoutExtension(base)
	n.Extension = base[len(n.Stem):]
	return n
}

// Fold lower-cases a name, and joins accents to their letters, which macOS stores apart.
func Fold(name string) string { return strings.ToLower(norm.NFC.String(name)) }

// WithoutExtension removes an image's extension, and leaves any other.
func WithoutExtension(name string) string {
	if imagefile.Named(name) {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

var numbered = regexp.MustCompile(`^(?:coco_[a-z]+\d{4}_)?0*(\d+)$`)

// Number returns the number that a name such as 000042.jpg or
// COCO_val2014_000000000042.jpg stands for, or "".
func (n Name) Number() string {
	if match := numbered.FindStringSubmatch(n.Stem); match != nil {
		return match[1]
	}
	return ""
}

// folder is the one that holds the image, or "".
func (n Name) folder() string {
	if len(n.Folders) == 0 {
		return ""
	}
	return n.Folders[len(n.Folders)-1]
}

// sharedFolders counts the folders in which two names agree, from the image outwards.
func sharedFolders(a, b Name) (count int) {
	for count < min(len(a.Folders), len(b.Folders)) && a.Folders[len(a.Folders)-1-count] == b.Folders[len(b.Folders)-1-count] {
		count++
	}
	return count
}

// shortFor reports whether all that n says is also in full.
func (n Name) shortFor(full Name) bool {
	return sharedFolders(n, full) == len(n.Folders) &&
		(n.Extension == "" || full.Extension == "" || n.Extension == full.Extension) && (n.URL == "" || n.URL == full.URL)
}

// Rivals takes names that each led to the same image, and marks those that
// cannot be trusted to mean it. If the names differ among themselves, as
// site1/photo.jpg and site2/photo.jpg do, that is all but those which the
// image's own name bears out.
func Rivals(names []Name, image Name) []bool {
	fullest := slices.MaxFunc(names, func(a, b Name) int { return len(a.Folders) - len(b.Folders) })
	if i := slices.IndexFunc(names, func(n Name) bool { return n.Extension != "" }); i >= 0 {
		fullest.Extension = names[i].Extension
	}
	rivals := make([]bool, len(names))
	if slices.ContainsFunc(names, func(n Name) bool { return !n.shortFor(fullest) }) {
		for i, n := range names {
			rivals[i] = !n.shortFor(image)
		}
	}
	return rivals
}

// Sidecars returns the names that an image's text file may have, with the likeliest first.
func Sidecars(image string) []string {
	stem := WithoutExtension(image)
	return slices.Compact([]string{stem + ".txt", stem + ".TXT", image + ".txt", stem + ".caption", image + ".caption"})
}
