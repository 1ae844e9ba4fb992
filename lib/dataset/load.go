package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/caplab/caplab/internal/disk"
	"github.com/caplab/caplab/internal/picture"
	"github.com/caplab/caplab/lib/experiment"
)

// Load reads the data that settings describe. Dir may also be a captions file,
// whose images are then looked for around it. A caption whose image is missing
// is skipped, unless there are precomputed features or no images at all.
func Load(settings experiment.Data) (*Dataset, error) {
	return load(settings, settings.Features != "")
}

// References reads a folder or a captions file to score against, for which the
// images need not be there.
func References(path string) (*Dataset, error) {
	settings := experiment.Default().Data
	if !disk.IsFile(path) {
		settings.Dir = path
		return load(settings, true)
	}
	settings.Captions = path
	return assemble(folder{}, folder{}, settings, true)
}

func load(settings experiment.Data, imagesOptional bool) (*Dataset, error) {
	if info, err := os.Stat(settings.Dir); err == nil && !info.IsDir() {
		settings.Captions, settings.Dir = cmp.Or(settings.Captions, settings.Dir), ""
	} else if err != nil && settings.Dir != "" {
		// A recipe's default folder is not needed when the settings name all that would be in it.
		if settings.Captions == "" || settings.Images == "" && !imagesOptional {
			return nil, absent(settings)
		}
		settings.Dir = ""
	}
	if settings.Dir == "" && settings.Captions != "" {
		settings.Dir = filepath.Dir(settings.Captions)
		if strings.EqualFold(filepath.Base(settings.Dir), "annotations") { // COCO keeps its images beside this folder
			settings.Dir = filepath.Dir(settings.Dir)
		}
	}
	if settings.Dir = cmp.Or(settings.Dir, settings.Images); settings.Dir == "" {
		return nil, errors.New("no data was named; pass --data DIR, or set data.dir")
	}
	root, err := openFolder(settings.Dir)
	if err != nil {
		return nil, err
	}
	images := root
	if settings.Images != "" {
		if images, err = openFolder(settings.Images); err != nil {
			return nil, err
		}
	}
	return assemble(root, images, settings, imagesOptional)
}

func absent(settings experiment.Data) error {
	if settings.Source == "" {
		return fmt.Errorf("there is no data at %s", settings.Dir)
	}
	return fmt.Errorf("there is no data at %s; get %s and put it there, or name its folder with --data or data.dir", settings.Dir, settings.Source)
}

// assemble reads the annotations under root and joins them to the files under images.
func assemble(root, images folder, settings experiment.Data, imagesOptional bool) (*Dataset, error) {
	objects, err := readFirst(root, objectFormats)
	if err != nil {
		return nil, err
	}
	var captions reading
	switch {
	case settings.Captions != "":
		captions, err = readNamed(settings.Captions)
	case settings.Style == "" || objects.format == "":
		captions, err = readFirst(root, captionFormats)
	}
	if err != nil {
		return nil, err
	}
	if captions.format == "" && objects.format == "" {
		if len(root.files) == 0 {
			return nil, absent(settings)
		}
		return nil, fmt.Errorf("%s holds no captions or objects in a layout that caplab knows (see docs/data.md); name the captions file with data.captions", root.dir)
	}
	lists, err := readLists(root, settings)
	if err != nil {
		return nil, err
	}

	d := &Dataset{Format: cmp.Or(objects.format, captions.format)}
	d.join(objects, captions, newFinder(images), lists, imagesOptional)
	if settings.Captions == "" {
		if err := d.describe(settings.Style); err != nil {
			return nil, fmt.Errorf("%s: %w", root.dir, err)
		}
	}
	d.dropUncaptioned()
	if len(d.Images) == 0 && len(d.Skipped) == 0 {
		return nil, fmt.Errorf("%s lists no images", cmp.Or(settings.Captions, root.dir))
	} else if len(d.Images) == 0 {
		return nil, fmt.Errorf("no image in %s can be used; %s: %s", cmp.Or(settings.Captions, root.dir), d.Skipped[0].Where, d.Skipped[0].Why)
	}
	if err := d.divide(lists, settings); err != nil {
		return nil, err
	}
	return d, nil
}

// A folder is a listing of all the files under dir.
type folder struct {
	dir   string
	files []string // slash-separated, inside dir
}

func openFolder(dir string) (folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return folder{}, err
	}
	files, err := picture.Walk(dir)
	// A closed subfolder matters only if it holds images, which are then named as missing.
	if errors.Is(err, fs.ErrPermission) && len(files) > 0 {
		err = nil
	}
	return folder{dir, files}, err
}

func (f folder) path(file string) string { return filepath.Join(f.dir, filepath.FromSlash(file)) }
