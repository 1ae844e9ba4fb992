package dataset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/imagefile"

	"github.com/caplab/caplab/internal/base/records"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/score"
)

// Fields names the fields of a table that were read, by what they hold.
type Fields = records.Fields

// A Source is a file of annotations that was read. In a format with a file for
// each image, it is the data's folder, and its rows are those files.
type Source struct {
	Path   string `json:"path"`
	Format string `json:"format"`
	Fields Fields `json:"fields,omitzero"`
	// Each of Rows is Used, is one of Drafts, or has its reason in [Dataset.Skipped].
	Rows   int      `json:"rows"`
	Used   int      `json:"used"`
	Drafts int      `json:"drafts,omitempty"`
	Notes  []string `json:"notes,omitempty"`
}

// An origin is what is known of an image beyond its [Image].
type origin struct {
	score.Alias
	rows []rowCount
	// picture is the ID that it shares with those that ask it other things, or "" if there are none.
	picture string
	// givenSplit is its split before any is drawn.
	givenSplit string
	// onlyRevised says that all of its captions are from files that hold drafts.
	onlyRevised bool
	// reviewed says that its caption is from reviews.jsonl, which may have it heldOut, or else not say and let it follow a twin.
	reviewed, heldOut, mayFollowTwin bool
}

type rowCount struct {
	source *Source
	rows   int
}

// Sources returns the files that were read, and how many of their rows are about one of Images.
func (d *Dataset) Sources() []Source {
	used := map[*Source]int{}
	for _, image := range d.Images {
		for _, count := range d.origins[image.ID].rows {
			used[count.source] += count.rows
		}
	}
	sources := make([]Source, len(d.sources))
	for i, source := range d.sources {
		sources[i] = *source
		sources[i].Used = used[source]
	}
	return sources
}

// Summary says, in a few lines, which files and fields were read, and what was not used.
func (d *Dataset) Summary() (lines []string) {
	const shown = 5
	sources := d.Sources()
	for _, s := range sources {
		line := fmt.Sprintf("read %s (%s): %d of %d rows used", s.Path, s.Format, s.Used, s.Rows)
		if s.Drafts > 0 {
			line += fmt.Sprintf("; %d rows are drafts", s.Drafts)
		}
		lines = append(lines, strings.Join(slices.DeleteFunc(append([]string{line, s.Fields.String()}, s.Notes...), func(part string) bool { return part == "" }), "; "))
	}
	for _, file := range d.UnusedFiles[:min(shown, len(d.UnusedFiles))] {
		lines = append(lines, fmt.Sprintf("did not read %s: %s", file.Where, file.Why))
	}
	if more := len(d.UnusedFiles) - shown; more > 0 {
		lines = append(lines, fmt.Sprintf("did not read %d more files that may be annotations", more))
	}
	if n := len(d.UnusedImages); n > 0 {
		lines = append(lines, fmt.Sprintf("images that no annotation names: %d, such as %s", n, d.UnusedImages[0]))
	}
	if d.UnreadImages != nil {
		lines = append(lines, imagefile.DescribeUnread(d.UnreadImages))
	}
	if people, drafts := d.Authors(); drafts > 0 && d.settings.Drafts != experiment.UseDrafts {
		lines = append(lines, fmt.Sprintf("using %d people's captions, and not %d drafts (%s)", people, drafts, DescribeDrafts(d.Drafts)))
	}
	if len(d.Twins) > 0 {
		lines = append(lines, fmt.Sprintf("groups of copies or near-equal photos: %d, such as %s and %s", len(d.Twins), d.Twins[0][0], d.Twins[0][1]))
	}
	return lines
}

// accountForFiles lists the files under root that could be annotations, and were
// not read. why has the reason for those that were tried.
func (d *Dataset) accountForFiles(root folder, read []*annotationFile, lists splitLists, why map[string]string) {
	used := map[string]bool{}
	for _, file := range read {
		d.sources = append(d.sources, file.Source)
		for _, path := range append(file.paths, file.Path) {
			used[absolute(path)] = true
		}
	}
	for _, list := range lists {
		used[absolute(list.path)] = true
	}
	for _, file := range root.files {
		if imagefile.Unread(file) != nil {
			d.UnreadImages = append(d.UnreadImages, file)
		} else if path := root.path(file); mayBeAnnotations(file) && !used[path] {
			d.UnusedFiles = append(d.UnusedFiles, Skip{path, cmp.Or(why[path], "other annotations come first")})
		}
	}
	for _, file := range root.outputs {
		if path := root.path(file); !used[path] {
			d.UnusedFiles = append(d.UnusedFiles, Skip{path, "caplab wrote it"})
		}
	}
}
