package score

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Unmatched lists the ids that [Match] could not pair one to one.
type Unmatched struct {
	// Missing are references that no prediction names. They are not scored.
	Missing []string `json:"missing,omitempty"`
	// Extra are predictions that name no reference.
	Extra []string `json:"extra,omitempty"`
	// Duplicate are predictions for an image that an earlier one took.
	Duplicate []string `json:"duplicate,omitempty"`
	// Ambiguous are predictions that fit several references equally well.
	Ambiguous []string `json:"ambiguous,omitempty"`
}

// Warnings describes each kind of mismatch in a line, with a few of its ids.
func (u Unmatched) Warnings() []string {
	var warnings []string
	add := func(what string, ids []string) {
		if len(ids) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: %d (%s)", what, len(ids), someOf(ids)))
		}
	}
	add("images with references but no prediction, not scored", u.Missing)
	add("predictions for images without references, not scored", u.Extra)
	add("duplicate predictions, of which only an image's first is scored", u.Duplicate)
	add("predictions whose id fits several images, not scored", u.Ambiguous)
	return warnings
}

func someOf(ids []string) string {
	const shown = 3
	if len(ids) <= shown {
		return strings.Join(ids, ", ")
	}
	return strings.Join(ids[:shown], ", ") + ", …"
}

// Match gives each prediction's caption to the reference that it names, and
// returns those references, under their own ids, in the predictions' order.
//
// An exact id wins. Failing that, ids match without their image extension, then
// without their folders, then as numbers, so that 42 finds "000000000042.jpg"
// and "COCO_val2014_000000000042.jpg". "train/1" never matches "val/1". It is
// an error if nothing matches.
func Match(predictions, references []Item) ([]Item, Unmatched, error) {
	if len(predictions) == 0 || len(references) == 0 {
		return nil, Unmatched{}, errors.New("matching needs at least one prediction and one image with references")
	}
	index := newIDIndex(references)
	taken := make([]bool, len(references))
	var items []Item
	var u Unmatched
	for _, p := range predictions {
		switch found := index.find(p.ID); {
		case len(found) == 0:
			u.Extra = append(u.Extra, p.ID)
		case len(found) > 1:
			u.Ambiguous = append(u.Ambiguous, p.ID)
		case taken[found[0]]:
			u.Duplicate = append(u.Duplicate, p.ID)
		default:
			taken[found[0]] = true
			item := references[found[0]]
			item.Caption = p.Caption
			items = append(items, item)
		}
	}
	for i, reference := range references {
		if !taken[i] {
			u.Missing = append(u.Missing, reference.ID)
		}
	}
	switch {
	case len(items) > 0:
		return items, u, nil
	case len(u.Ambiguous) > 0:
		return nil, u, fmt.Errorf("no prediction names a single image: ids such as %q fit several; add their folder or extension", u.Ambiguous[0])
	default:
		return nil, u, fmt.Errorf("no prediction names an image with references: their ids look like %q, and the references' like %q", predictions[0].ID, references[0].ID)
	}
}

// spellings reduce an id further and further.
var spellings = []func(string) string{
	func(id string) string { return id },
	withoutExtension,
	baseName,
	asNumber,
}

func withoutExtension(id string) string {
	id = strings.ReplaceAll(strings.TrimSpace(id), `\`, "/")
	switch extension := path.Ext(id); strings.ToLower(extension) {
	case ".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".heic", ".avif":
		return strings.TrimSuffix(id, extension)
	}
	return id
}

func baseName(id string) string { return path.Base(withoutExtension(id)) }

var (
	numbered    = regexp.MustCompile(`^(?:COCO_[a-z]+\d{4}_)?0*(\d+)$`)
	splitFolder = regexp.MustCompile(`(?i)(?:^|[/\\])(train|val|test)(?:id|idation|ing)?\d*[/\\]`)
)

func asNumber(id string) string { return numbered.ReplaceAllString(baseName(id), "$1") }

// splitOf is the split that an id's folders name, or "".
func splitOf(id string) string {
	if m := splitFolder.FindStringSubmatch(id); m != nil {
		return strings.ToLower(m[1])
	}
	return ""
}

// An idIndex finds references by each spelling of their ids. A spelling is
// indexed only when a prediction needs it.
type idIndex struct {
	references []Item
	spelt      []map[string][]int
}

func newIDIndex(references []Item) *idIndex { return &idIndex{references: references} }

func (x *idIndex) find(id string) []int {
	for level, spell := range spellings {
		if level == len(x.spelt) {
			byKey := make(map[string][]int, len(x.references))
			for i, reference := range x.references {
				key := spell(reference.ID)
				byKey[key] = append(byKey[key], i)
			}
			x.spelt = append(x.spelt, byKey)
		}
		found := x.spelt[level][spell(id)]
		if split := splitOf(id); split != "" {
			found = slices.DeleteFunc(slices.Clone(found), func(i int) bool {
				other := splitOf(x.references[i].ID)
				return other != "" && other != split
			})
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}
