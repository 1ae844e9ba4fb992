package dataset

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/internal/base/records"
	"github.com/caplab/caplab/lib/experiment"
)

// These are the places where a photo archive keeps captions, besides tables and sidecars.

// readEmbedded reads the captions in the photos' own metadata.
func (l *loader) readEmbedded(ctx context.Context) (*annotationFile, error) {
	paths := l.presentImages()
	captions, err := imagefile.Captions(ctx, paths)
	if err != nil {
		return nil, err
	}
	all := &annotationFile{Source: &Source{Path: l.images.dir, Format: experiment.EmbeddedCaptions}, perImage: true}
	for i, path := range paths {
		if captions[i] != "" {
			all.add(annotation{place: at(path), name: filepath.Base(path), near: filepath.Dir(path), captions: captions[i : i+1 : i+1]})
		}
	}
	if all.Rows = len(all.annotations); all.Rows == 0 && l.log == nil {
		return nil, fmt.Errorf("%w: no photo in %s has one in its XMP, IPTC or EXIF", records.ErrNoCaptions, l.images.dir)
	}
	return all, nil
}

func (l *loader) presentImages() []string {
	return slices.DeleteFunc(slices.Clone(l.finder.paths), func(path string) bool { return !imagefile.Is(path) || !isRegular(path) })
}

// adviseEmbedded adds to an error for a folder with no captions that its photos have their own, if some of a sample do.
func (l *loader) adviseEmbedded(ctx context.Context, cause error) error {
	const probes = 50
	var sample []string
	for i := 0; i < len(l.finder.paths); i += 1 + len(l.finder.paths)/probes {
		sample = append(sample, l.finder.paths[i])
	}
	if captions, _ := imagefile.Captions(ctx, sample); cmp.Or(captions...) != "" { // without them there is no advice
		return fmt.Errorf("%w: the photos in %s have captions in their own metadata, which data.captions=embedded reads", records.ErrNoCaptions, l.root.dir)
	}
	return cause
}

// A takeoutRecord is the JSON that Google Takeout puts beside a photo.
type takeoutRecord struct {
	Title, Description           string
	CreationTime, PhotoTakenTime *struct{}
}

func readTakeoutRecord(path string) (r takeoutRecord, ok bool) {
	err := fileio.ParseJSONFile(path, &r)
	return r, err == nil && r.Title != "" && (r.CreationTime != nil || r.PhotoTakenTime != nil)
}

// takeoutName matches such a file, whose name is cut short where the photo's is long.
var takeoutName = regexp.MustCompile(`(?i)\.(jpe?g|png|heic|webp|gif)(\.[a-z-]*)?(\(\d+\))?\.json$`)

// takeTakeout takes Takeout's records out of the folder's files, if it has any, since each would pass for a table.
func (l *loader) takeTakeout() {
	i := slices.IndexFunc(l.root.files, func(file string) bool { return strings.HasSuffix(file, ".json") && takeoutName.MatchString(file) })
	if i < 0 {
		return
	} else if _, ok := readTakeoutRecord(l.root.path(l.root.files[i])); !ok {
		return
	}
	all := &annotationFile{Source: &Source{Path: l.root.dir, Format: "takeout"}, perImage: true}
	l.root.files = slices.DeleteFunc(slices.Clone(l.root.files), func(file string) bool {
		if !strings.HasSuffix(file, ".json") {
			return false
		}
		path := l.root.path(file)
		r, ok := readTakeoutRecord(path)
		if ok && strings.TrimSpace(r.Description) != "" && imagefile.Named(r.Title) {
			all.add(annotation{place: at(path), name: takeoutImage(file, r.Title, l.exists(filepath.Dir(path))), near: filepath.Dir(path), captions: []string{r.Description}})
		}
		return ok || r.Title != "" // which is an album's
	})
	if all.Rows = len(all.annotations); all.Rows > 0 {
		l.takeout = all
	}
}

var copyNumber = regexp.MustCompile(`(\(\d+\))\.json$`)

// takeoutImage returns the name that Takeout gave a photo. It cuts a long one, and numbers the second of one title as NAME(1).JPG.
func takeoutImage(record, title string, exists func(string) bool) string {
	const longest = 51
	stem, extension, number := imagename.WithoutExtension(title), path.Ext(title), ""
	if match := copyNumber.FindStringSubmatch(record); match != nil && !strings.HasSuffix(stem, match[1]) {
		number = match[1]
	}
	if runes := []rune(stem); len(runes)+len(extension) > longest && !exists(stem+number+extension) {
		stem = string(runes[:longest-len(extension)])
	}
	return stem + number + extension
}

var inTextsFolder = regexp.MustCompile(`(?i)^(.*/)?(?:texts?|txts?|captions?|descriptions?)/(.+)\.(?:txt|caption)$`)

// textsFolder finds the texts in a folder of their own, if most are named as images are.
func textsFolder(f folder) (texts []string) {
	stems := map[string]bool{}
	for _, file := range f.files {
		if !imagefile.Named(file) && inTextsFolder.MatchString(file) {
			texts = append(texts, file)
		}
	}
	for i := 0; i < len(f.files) && texts != nil; i++ {
		if imagefile.Named(f.files[i]) {
			stems[stem(f.files[i])] = true
		}
	}
	named := 0
	for _, text := range texts {
		if stems[stem(strings.TrimSuffix(text, path.Ext(text)))] {
			named++
		}
	}
	if 2*named <= len(texts) {
		return nil
	}
	return texts
}

func (l *loader) readFromTextsFolder(file string, into *annotationFile) error {
	match := inTextsFolder.FindStringSubmatch(file)
	return into.addText(l.root.path(file), match[2], l.root.path(match[1]))
}

// readTexts reads a folder that the user named, which has a text for each image.
func (l *loader) readTexts(dir string) (*annotationFile, error) {
	texts, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	files := matching(`[^/]+\.(txt|caption)`)(texts)
	if files == nil {
		return nil, fmt.Errorf("data.captions is the folder %s, which has no .txt file; give a data set's folder as data.dir", dir)
	}
	inside := *l
	inside.root = texts
	all := inside.readEach(format{name: "texts", readOne: func(_ *loader, file string, into *annotationFile) error {
		return into.addText(texts.path(file), strings.TrimSuffix(file, path.Ext(file)), l.images.dir)
	}}, files)
	l.warnings = inside.warnings
	return all, nil
}

// addText reads the captions of the image that has a name, somewhere under near.
func (f *annotationFile) addText(path, name, near string) error {
	text, err := fileio.ReadText(path)
	if err == nil {
		f.add(annotation{place: at(path), name: name, near: near, captions: f.captionsIn(text)})
	}
	return err
}
