package dataset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/drafts"
	"github.com/caplab/caplab/internal/base/records"
	"github.com/caplab/caplab/lib/experiment"
)

// A file that holds drafts is never the data's one source of captions. It is read
// apart from the others, which are found as if it were not there, and adds to them.

// readRecorded reads the tables that caplab has a record of writing drafts to, and their copies.
func (l *loader) readRecorded() error {
	for _, file := range slices.Concat(l.root.files, l.root.outputs) {
		path := l.root.path(file)
		if !records.Named(file) || isNote(file) || isSavedData(file) && slices.Contains(l.root.outputs, file) || !l.ledger.MayCover(path) {
			continue
		}
		// The settings name the fields of the user's own table, which this one may lack.
		trial := *l
		read, err := trial.readNamed(path)
		if errors.Is(err, records.ErrNoCaptions) && l.settings.ImageField+l.settings.CaptionField != "" {
			trial.settings.ImageField, trial.settings.CaptionField = "", ""
			read, err = trial.readNamed(path)
		}
		if err == nil && l.divert(read[0]) {
			l.warnings = trial.warnings
		} else if err != nil && !errors.Is(err, records.ErrNoCaptions) && drafts.HasRecord(path) {
			return err // or its corrections would be lost
		}
	}
	return nil
}

// readCorrectedSidecars reads the texts that began as drafts, where other captions came before all texts.
func (l *loader) readCorrectedSidecars() {
	images := sidecars(l.root)
	if !slices.ContainsFunc(images, func(file string) bool { return l.ledger.MayCoverSidecar(l.root.path(file)) }) {
		return
	}
	all := l.readEach(sidecarFormat, images)
	all.annotations = slices.DeleteFunc(all.annotations, func(a annotation) bool { return a.by.Author == drafts.Person && !a.by.Edited })
	l.divert(all)
}

// divert sets a file apart if it holds drafts, and reports whether it does.
func (l *loader) divert(file *annotationFile) bool {
	if !file.revised {
		return false
	}
	taken := map[string]bool{absolute(file.Path): true}
	for _, path := range file.paths {
		taken[path] = true
	}
	isTaken := func(name string) bool { return taken[l.root.path(name)] }
	l.root.files, l.root.outputs = slices.DeleteFunc(slices.Clone(l.root.files), isTaken), slices.DeleteFunc(slices.Clone(l.root.outputs), isTaken)
	if file.perImage {
		file.annotations = slices.DeleteFunc(file.annotations, func(a annotation) bool { return a.captions == nil })
		file.Rows = len(file.annotations) + len(file.damaged)
	}
	l.revised = append(l.revised, file)
	return true
}

// hasCorrections reports whether the files that hold drafts have any caption that will be used.
func (l *loader) hasCorrections() bool { return slices.ContainsFunc(l.revised, l.isUsed) }

func (l *loader) isUsed(file *annotationFile) bool {
	return file == l.log || l.settings.Drafts == experiment.UseDrafts || slices.ContainsFunc(file.annotations, func(a annotation) bool { return a.by.Author != drafts.Model })
}

// locateRevised gives splits to files such as train.csv and val.csv, of which some hold drafts.
func (l *loader) locateRevised(captions []*annotationFile) {
	if len(l.revised) == 0 {
		return
	}
	l.locateSplits(slices.DeleteFunc(slices.Concat(captions, l.revised), func(f *annotationFile) bool {
		return f.perImage || !l.isUsed(f) || splitOfFileName(f.Path)+splitOfPath(inside(l.root.dir, f.Path)) == ""
	}))
}

// joinRevised adds the people's captions in the files that hold drafts. Then an image
// that has none gets those of unknown authors, or its drafts if the settings ask for them.
func (l *loader) joinRevised(ctx context.Context, j *joiner) error {
	var second []string // images that a person captioned in two files
	for _, author := range []drafts.Author{drafts.Person, drafts.Unknown, drafts.Model} {
		for _, whole := range l.revised {
			file := *whole
			file.annotations = slices.DeleteFunc(slices.Clone(whole.annotations), func(a annotation) bool { return a.by.Author != author })
			claims, err := l.settleClaims(ctx, []*annotationFile{&file})
			if err != nil {
				return err
			}
			for i, c := range claims {
				if j.isReviewed[c.path()] {
					continue
				}
				a, earlier := &file.annotations[i], j.byKey[c.key()]
				captioned := earlier != nil && len(earlier.Captions) > 0
				if author == drafts.Model {
					j.Drafts[a.by.Model] += len(a.captions)
				}
				if author != drafts.Person && captioned && earlier.DraftedBy == "" || author == drafts.Model && l.settings.Drafts != experiment.UseDrafts {
					j.drafted[c.path()] = true
					continue
				}
				if captioned && earlier.rows[len(earlier.rows)-1].source != file.Source {
					a.captions = slices.DeleteFunc(slices.Clone(a.captions), func(caption string) bool { return slices.Contains(earlier.Captions, singleSpaced(caption)) })
					if author == drafts.Person && len(a.captions) > 0 {
						second = append(second, a.name)
					}
				}
				one := j.add(a, c, &file, byCaptions)
				one.onlyRevised = one.onlyRevised || !captioned
				if author == drafts.Model {
					one.DraftedBy = a.by.Model
				}
			}
		}
	}
	if second != nil {
		j.warn("images with a person's caption in two files, of which both are used: %d, such as %s", len(second), second[0])
	}
	return nil
}

// ErrOnlyDrafts is matched by the error for data in which every caption is still as a model wrote it.
var ErrOnlyDrafts = errors.New("drafts are not trained on or scored against")

func (d *Dataset) onlyDrafts(name string) error {
	return fmt.Errorf("%s has only drafts, which are captions still as a model wrote them: %s; %w, so edit some, "+
		"or give them the status approved, or set data.drafts=use", name, DescribeDrafts(d.Drafts), ErrOnlyDrafts)
}

// UsedDrafts counts the drafts among the images' captions, by model.
func UsedDrafts(images []Image) map[string]int {
	used := map[string]int{}
	for _, image := range images {
		if image.DraftedBy != "" {
			used[image.DraftedBy] += len(image.Captions)
		}
	}
	return used
}

// DescribeDrafts words counts of drafts by model, such as "15 by your-own (qn7rdvwy)".
func DescribeDrafts(counts map[string]int) string {
	var parts []string
	for _, model := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[model], " by ", model))
	}
	return strings.Join(parts, ", ")
}

// Authors counts the captions of Images that people wrote, and all the drafts that were found.
func (d *Dataset) Authors() (people, drafts int) {
	for _, image := range d.Images {
		if image.DraftedBy == "" && !d.described {
			people += len(image.Captions)
		}
	}
	for _, count := range d.Drafts {
		drafts += count
	}
	return people, drafts
}
