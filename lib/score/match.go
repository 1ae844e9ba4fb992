package score

import (
	"errors"
	"fmt"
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

// An Alias is how else predictions may name a reference.
type Alias struct {
	// Path has the folders that the reference's ID leaves out.
	Path string
	// SecondID is an id beside its AnnotationID, as Karpathy's imgid is beside cocoid.
	SecondID string
}

// Match gives each prediction's caption to the reference that it names, and
// returns those references, under their own ids, in the predictions' order.
//
// Where the references have an AnnotationID, that is what a bare id means.
// Otherwise an exact ID wins. Failing that, names match without their image
// extension or their folders, and then as numbers, so that 42 finds
// "COCO_val2014_000000000042.jpg". A name never matches across a different
// folder, split or URL. It is an error if nothing matches.
// aliases, if given, has one for each reference.
func Match(predictions, references []Item, aliases ...Alias) ([]Item, Unmatched, error) {
	if len(predictions) == 0 || len(references) == 0 {
		return nil, Unmatched{}, errors.New("matching needs at least one prediction and one image with references")
	}
	found, err := newMatcher(references, aliases).findAll(predictions)
	if err != nil {
		return nil, Unmatched{}, err
	}
	taken := make([]bool, len(references))
	var items []Item
	var u Unmatched
	for i, p := range predictions {
		switch found := found[i]; {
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
