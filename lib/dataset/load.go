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
	"github.com/caplab/caplab/internal/base/drafts"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/records"
	"github.com/caplab/caplab/internal/base/reviews"
	"github.com/caplab/caplab/internal/base/secret"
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
	return (&loader{settings: settings, imagesOptional: settings.Features != ""}).openAndLoad(ctx)
}

func (l *loader) openAndLoad(ctx context.Context) (*Dataset, error) {
	if err := l.openFolders(); err != nil {
		return nil, err
	}
	return l.load(ctx)
}

// References reads a folder or a captions file to score against, for which the
// images need not be there. The names of its fields may be empty.
func References(ctx context.Context, path, imageField, captionField string) (*Dataset, error) {
	settings := experiment.Default().Data
	settings.Dir, settings.ImageField, settings.CaptionField = path, imageField, captionField
	return LoadReferences(ctx, settings)
}

// LoadReferences is [References] for the folder or file in settings.Dir, under any other settings.
func LoadReferences(ctx context.Context, settings experiment.Data) (*Dataset, error) {
	l := loader{settings: settings, purpose: records.References, imagesOptional: true}
	if !fileio.IsFile(settings.Dir) || reviews.Is(settings.Dir) {
		return l.openAndLoad(ctx)
	}
	l.settings.Captions, l.settings.Dir = settings.Dir, ""
	return l.load(ctx)
}

// A loader reads the annotations under root, and joins them to the files under images.
type loader struct {
	settings       experiment.Data
	purpose        records.Purpose
	imagesOptional bool
	withoutReviews bool
	root, images   folder

	finder *finder
	ledger *drafts.Ledger
	// revised are the files that hold drafts.
	revised []*annotationFile
	// log stands among them for the folder's reviews, and is nil if it has none.
	log      *annotationFile
	reviewed []reviewed
	takeout  *annotationFile // nil unless Google Takeout's records have captions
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
	if settings.Dir == "" && settings.Captions != "" && settings.Captions != experiment.EmbeddedCaptions {
		settings.Dir = filepath.Dir(settings.Captions)
		if strings.EqualFold(filepath.Base(absolute(settings.Dir)), "annotations") { // COCO keeps its images beside this folder
			settings.Dir = filepath.Dir(absolute(settings.Dir))
		}
	}
	if reviews.Is(settings.Captions) && absolute(filepath.Dir(settings.Captions)) == absolute(settings.Dir) { // which is read anyway
		settings.Captions = ""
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
		l.settings.Dir, secret.MaskAddresses(l.settings.Source), advice.For("--data or data.dir", "data.dir"))
}

func (l *loader) load(ctx context.Context) (*Dataset, error) {
	l.finder, l.unused = newFinder(l.images, l.settings.Images == ""), map[string]string{}
	l.ledger = drafts.NewLedger()
	if err := l.readReviews(ctx); err != nil {
		return nil, err
	}
	objects, captions, err := l.readAnnotations(ctx)
	if errors.Is(err, records.ErrNoCaptions) && l.settings.Captions == "" && !l.withoutReviews {
		err = l.adviseEmbedded(ctx, err)
	}
	err = cmp.Or(l.ledger.Err(), err)
	if err != nil {
		return nil, err
	}
	lists, err := l.readLists()
	if err != nil {
		return nil, err
	}
	all := slices.Concat(objects, captions, l.revised)
	d := &Dataset{Format: all[0].Format, Warnings: l.warnings, Drafts: map[string]int{}, settings: l.settings}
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
	switch name := cmp.Or(l.settings.Captions, l.root.dir); {
	case len(d.Images) > 0:
	case len(d.Drafts) > 0 && l.settings.Drafts != experiment.UseDrafts:
		return nil, d.onlyDrafts(name)
	case len(d.Skipped) == 0:
		return nil, fmt.Errorf("%s lists no images", name)
	default:
		return nil, unusableError{fmt.Errorf("no image in %s can be used; %s: %s", name, d.Skipped[0].Where, d.Skipped[0].Why)}
	}
	if used := UsedDrafts(d.Images); len(used) > 0 {
		d.warn("data.drafts=use, so a model's drafts count as captions: %s", DescribeDrafts(used))
	}
	if err := d.divide(lists); err != nil {
		return nil, err
	}
	return d, nil
}

// An unusableError is for annotations of which none can be used, so it matches [records.ErrNoCaptions].
type unusableError struct{ error }

func (unusableError) Is(target error) bool { return target == records.ErrNoCaptions }

// readAnnotations finds at least one file, which may be among l.revised, or returns an error.
func (l *loader) readAnnotations(ctx context.Context) (objects, captions []*annotationFile, err error) {
	if objects, err = l.readFirst(objectFormats); err != nil && !errors.Is(err, records.ErrNoCaptions) {
		return nil, nil, err
	}
	switch {
	case l.settings.Captions == experiment.EmbeddedCaptions:
		embedded, err := l.readEmbedded(ctx)
		if l.readCorrectedSidecars(); err == nil {
			err = l.readRecorded()
		}
		return objects, []*annotationFile{embedded}, err
	case l.settings.Captions != "":
		captions, err = l.readNamed(l.settings.Captions)
		if err == nil && l.divert(captions[0]) {
			captions = nil
		}
		return objects, captions, err
	case l.settings.Style != "" && objects != nil:
		return objects, nil, nil
	}
	l.takeTakeout()
	if err := l.readRecorded(); err != nil {
		return nil, nil, err
	}
	captions, err = l.readCaptions(objects != nil)
	if captions == nil && objects == nil && (err == nil || errors.Is(err, records.ErrNoCaptions)) && slices.ContainsFunc(l.root.outputs, isSavedData) {
		l.root = l.root.withSavedData()
		captions, err = l.readCaptions(false)
	}
	if captions == nil && l.takeout != nil && (err == nil || errors.Is(err, records.ErrNoCaptions)) {
		captions, err = []*annotationFile{l.takeout}, nil
	}
	if captions != nil && (!captions[0].perImage || captions[0].Format != sidecarFormat.name) {
		l.readCorrectedSidecars()
	}
	l.locateRevised(captions)
	switch {
	case (objects != nil || l.revised != nil) && errors.Is(err, records.ErrNoCaptions) && l.settings.ImageField+l.settings.CaptionField == "":
		return objects, nil, nil
	case err != nil || objects != nil || captions != nil || l.revised != nil:
		return objects, captions, err
	case len(l.root.files)+len(l.root.outputs) == 0:
		return nil, nil, l.absent()
	}
	return nil, nil, fmt.Errorf("%w: %s holds no captions or objects in a layout that caplab knows (see docs/data.md); name their file or folder with data.captions, or write some with caplab review",
		records.ErrNoCaptions, l.root.dir)
}

// readCaptions reads the first layout that the folder has, or else its tables of any name.
func (l *loader) readCaptions(hasObjects bool) ([]*annotationFile, error) {
	captions, err := l.readFirst(captionFormats)
	if captions != nil || err != nil && !errors.Is(err, records.ErrNoCaptions) {
		return captions, err
	}
	captions, otherErr := l.readAnyTables(hasObjects)
	if err == nil || captions != nil {
		err = otherErr
	}
	return captions, err
}
