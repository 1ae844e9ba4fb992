package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/records"
	"github.com/caplab/caplab/lib/experiment"
)

// Load reads the data that settings describe. Dir may also be a captions file,
// whose images are then looked for around it. A caption whose image is missing
// is skipped, unless there are precomputed features or no images at all.
func Load(settings experiment.Data) (*Dataset, error) {
	return LoadContext(context.Background(), settings)
}

// LoadContext is [Load] that stops when ctx ends. The first read of data whose
// images are inside its files takes as long as copying them does.
func LoadContext(ctx context.Context, settings experiment.Data) (*Dataset, error) {
	l := loader{settings: settings, imagesOptional: settings.Features != ""}
	if err := l.openFolders(); err != nil {
		return nil, err
	}
	return l.load(ctx)
}

// References reads a folder or a captions file to score against, for which the
// images need not be there. The names of its fields may be empty.
func References(ctx context.Context, path, imageField, captionField string) (*Dataset, error) {
	l := loader{settings: experiment.Default().Data, purpose: records.References, imagesOptional: true}
	l.settings.ImageField, l.settings.CaptionField = imageField, captionField
	if fileio.IsFile(path) {
		l.settings.Captions = path
		return l.load(ctx)
	}
	l.settings.Dir = path
	if err := l.openFolders(); err != nil {
		return nil, err
	}
	return l.load(ctx)
}

// A loader reads the annotations under root, and joins them to the files under images.
type loader struct {
	settings       experiment.Data
	purpose        records.Purpose
	imagesOptional bool
	root, images   folder

	finder *finder
	// unused has, by path, why a file that was tried is not used.
	unused   map[string]string
	warnings []string
}

func (l *loader) openFolders() (err error) {
	settings := &l.settings
	if info, err := os.Stat(settings.Dir); err == nil && !info.IsDir() {
		settings.Captions, settings.Dir = cmp.Or(settings.Captions, settings.Dir), ""
	} else if err != nil && settings.Dir != "" {
		// A recipe's default folder is not needed when the settings name all that would be in it.
		if settings.Captions == "" || settings.Images == "" && !l.imagesOptional {
			return l.absent()
		}
		settings.Dir = ""
	}
	if settings.Dir == "" && settings.Captions != "" {
		settings.Dir = filepath.Dir(settings.Captions)
		if strings.EqualFold(filepath.Base(absolute(settings.Dir)), "annotations") { // COCO keeps its images beside this folder
			settings.Dir = filepath.Dir(absolute(settings.Dir))
		}
	}
	if settings.Dir = cmp.Or(settings.Dir, settings.Images); settings.Dir == "" {
		return errors.New("no data was named; " + advice.For("pass --data DIR, or set data.dir", "set data.dir"))
	}
	if l.root, err = openFolder(settings.Dir); err != nil {
		return err
	}
	if l.images = l.root; settings.Images != "" {
		l.images, err = openFolder(settings.Images)
	}
	return err
}

func (l *loader) absent() error {
	if l.settings.Source == "" {
		return fmt.Errorf("there is no data at %s", l.settings.Dir)
	}
	return fmt.Errorf("there is no data at %s; get %s and put it there, or name its folder with %s",
		l.settings.Dir, l.settings.Source, advice.For("--data or data.dir", "data.dir"))
}

func (l *loader) load(ctx context.Context) (*Dataset, error) {
	l.finder, l.unused = newFinder(l.images, l.settings.Images == ""), map[string]string{}
	objects, captions, err := l.readAnnotations()
	if errors.Is(err, records.ErrNoCaptions) && l.settings.Captions == "" && len(l.root.outputs) > 0 {
		l.root, l.warnings = l.root.withOutputs(), nil
		objects, captions, err = l.readAnnotations()
	}
	if err != nil {
		return nil, err
	}
	lists, err := l.readLists()
	if err != nil {
		return nil, err
	}
	all := slices.Concat(objects, captions)
	d := &Dataset{Format: all[0].Format, Warnings: l.warnings}
	d.accountForFiles(l.root, all, lists, l.unused)
	if err := l.join(ctx, d, objects, captions, lists); err != nil {
		return nil, err
	}
	if l.settings.Captions == "" {
		if err := d.describe(l.settings.Style); err != nil {
			return nil, fmt.Errorf("%s: %w", l.root.dir, err)
		}
	}
	d.dropUncaptioned()
	if name := cmp.Or(l.settings.Captions, l.root.dir); len(d.Images) == 0 && len(d.Skipped) == 0 {
		return nil, fmt.Errorf("%s lists no images", name)
	} else if len(d.Images) == 0 {
		return nil, fmt.Errorf("no image in %s can be used; %s: %s", name, d.Skipped[0].Where, d.Skipped[0].Why)
	}
	if err := d.divide(lists, l.settings); err != nil {
		return nil, err
	}
	return d, nil
}

// readAnnotations returns at least one file, or an error.
func (l *loader) readAnnotations() (objects, captions []*annotationFile, err error) {
	if objects, err = l.readFirst(objectFormats); err != nil && !errors.Is(err, records.ErrNoCaptions) {
		return nil, nil, err
	}
	switch {
	case l.settings.Captions != "":
		captions, err = l.readNamed(l.settings.Captions)
		return objects, captions, err
	case l.settings.Style != "" && objects != nil:
		return objects, nil, nil
	}
	captions, err = l.readFirst(captionFormats)
	if captions == nil && (err == nil || errors.Is(err, records.ErrNoCaptions)) {
		var otherErr error
		if captions, otherErr = l.readAnyTables(objects != nil); err == nil || captions != nil {
			err = otherErr
		}
	}
	switch {
	case objects != nil && errors.Is(err, records.ErrNoCaptions) && l.settings.ImageField+l.settings.CaptionField == "":
		return objects, nil, nil
	case err != nil || objects != nil || captions != nil:
		return objects, captions, err
	case len(l.root.files)+len(l.root.outputs) == 0:
		return nil, nil, l.absent()
	}
	return nil, nil, fmt.Errorf("%w: %s holds no captions or objects in a layout that caplab knows (see docs/data.md); name the captions file with data.captions",
		records.ErrNoCaptions, l.root.dir)
}
