package imagename

import (
	"slices"
	"strings"
)

// An Index finds images by names that may be spelt otherwise.
type Index struct {
	// Partial says that an image without folders may have had them left out, as
	// an id may. A file that has none is known to be at the top.
	Partial bool

	images  []Name
	byStem  map[string][]int
	byPlace map[[2]string][]int // by folder and stem, since a stem may be in thousands of folders
	folders map[string]bool     // at any depth
	tails   map[string]bool     // the last one, two, … folders of each image
}

// NewIndex indexes images. Its answers are positions in that slice.
func NewIndex(images []Name) *Index {
	x := &Index{images: images, byStem: make(map[string][]int, len(images)), byPlace: map[[2]string][]int{}, folders: map[string]bool{}, tails: map[string]bool{}}
	for i, image := range images {
		x.byStem[image.Stem] = append(x.byStem[image.Stem], i)
		if i > 0 && slices.Equal(image.Folders, images[i-1].Folders) {
			continue
		}
		for j, folder := range image.Folders {
			x.folders[folder], x.tails[strings.Join(image.Folders[j:], "/")] = true, true
		}
	}
	for i, image := range images {
		if len(x.byStem[image.Stem]) > 1 {
			place := [2]string{image.folder(), image.Stem}
			x.byPlace[place] = append(x.byPlace[place], i)
		}
	}
	return x
}

// Folders is the set of folders in which a file's names put their images.
type Folders map[string]bool

// Add notes the folder of one more name.
func (f Folders) Add(name Name) {
	if folder := name.folder(); folder != "" {
		f[folder] = true
	}
}

// Candidates returns the images that name could mean. A name's folders count
// as far as they exist among the images, so dogs/1.png is not cats/1.png if
// there are other dogs, or if the same file speaks of cats: named says which
// folders it speaks of. No name reaches into another split, or to another URL.
func (x *Index) Candidates(name Name, named Folders) (found []int) {
	known := 0
	for known < len(name.Folders) && x.tails[strings.Join(name.Folders[len(name.Folders)-1-known:], "/")] {
		known++
	}
	if name.URL != "" {
		known = 0 // a server's folders say nothing of where a download was put
	}
	pool := x.byStem[name.Stem]
	if known > 0 && len(pool) > 1 {
		pool = slices.Concat(x.byPlace[[2]string{name.folder(), name.Stem}], x.byPlace[[2]string{"", name.Stem}])
	}
	for _, i := range pool {
		switch image := x.images[i]; {
		case len(name.Folders) == 0, len(image.Folders) == 0 && x.Partial:
		case name.URL != "" && image.URL != "" && name.URL != image.URL, splitsDiffer(name, image), sharedFolders(name, image) < known:
			continue
		case name.URL == "" && !slices.Contains(image.Folders, name.folder()) && (x.folders[name.folder()] || named[image.folder()]):
			continue
		}
		found = append(found, i)
	}
	return found
}

// Find returns those of the candidates that agree most with name: in their
// folders, and then in their extension. More than one means that it is ambiguous.
func (x *Index) Find(name Name, named Folders) []int {
	found := Best(x.Candidates(name, named), func(i int) int { return Agreement(name, x.images[i]) })
	return Prefer(found, func(i int) bool { return x.images[i].Extension == name.Extension })
}

// Agreement is higher the more of a name's folders the image bears out.
func Agreement(name, image Name) int {
	points := 2 * sharedFolders(name, image)
	if slices.Contains(image.Folders, name.folder()) {
		points++
	}
	return points
}

// Prefer returns the candidates that pass a test, or all of them if none does.
func Prefer[T any](candidates []T, test func(T) bool) []T {
	return Best(candidates, func(candidate T) int {
		if test(candidate) {
			return 1
		}
		return 0
	})
}

// Best returns the candidates that have the most points.
func Best[T any](candidates []T, points func(T) int) (best []T) {
	if len(candidates) < 2 {
		return candidates
	}
	most := 0
	for _, candidate := range candidates {
		if p := points(candidate); p > most || best == nil {
			best, most = []T{candidate}, p
		} else if p == most {
			best = append(best, candidate)
		}
	}
	return best
}
