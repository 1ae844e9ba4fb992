package records

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/caplab/caplab/internal/base/advice"
)

// A Purpose is what a table is read for. One file may have captions for several.
type Purpose int

// The purposes.
const (
	Captions Purpose = iota
	References
	Predictions
	// Prompts need no captions beside them.
	Prompts
)

// setting is how a user names the image's field, 0, or the caption's, 1.
func (p Purpose) setting(which int) string {
	field := [2]string{"image", "caption"}[which]
	switch p {
	case References:
		return advice.For("--refs-"+field+"-field", "the argument "+field+"Field")
	case Predictions:
		return advice.For("--"+field+"-field", "the argument "+field+"Field")
	}
	return "data." + field + "_field"
}

// A Request says what to look for in a table.
type Request struct {
	Purpose Purpose
	// Image and Caption name fields, and are empty to have them chosen. Caption
	// may name several, with commas between them.
	Image, Caption string
	// Prompt names the field of each image's prompt, or is a template with fields in braces, or is
	// [NoPrompts]. Empty means the question, if the records have one with its answer.
	Prompt string
	// Exists reports whether a value names an image that is there. It may be nil.
	Exists func(name string) bool
}

// Fields are the fields that were chosen, by name.
type Fields struct {
	// Image names the image. Where there are several, each record has one of them.
	Image []string `json:"image,omitempty"`
	// Bytes holds the image itself.
	Bytes    string   `json:"bytes,omitempty"`
	Captions []string `json:"captions,omitempty"`
	// Prompt holds each image's prompt, or has the fields that go in Template.
	Prompt   []string `json:"prompt,omitempty"`
	Template string   `json:"template,omitempty"`
	// Answers says that the captions answer a question, and Chat that only their first turn is read.
	Answers bool `json:"answers,omitempty"`
	Chat    bool `json:"chat,omitempty"`
	// Tokens are those of Captions in which a list is the words of one caption.
	Tokens []string `json:"tokens,omitempty"`
	Split  string   `json:"split,omitempty"`
	// Status says of each row whether it is [Approved] or a [Draft].
	Status string `json:"status,omitempty"`
	// ID is another way to refer to the image, beside its name.
	ID string `json:"id,omitempty"`
	// Unused are the other fields with text that might have been captions.
	Unused []string `json:"unused,omitempty"`
}

func (f Fields) String() string {
	var parts []string
	add := func(what string, names ...string) {
		if len(names) > 0 && names[0] != "" {
			parts = append(parts, fmt.Sprintf(what, quoted(names)))
		}
	}
	add("images in %s", f.Bytes)
	add("image names from %s", f.Image...)
	add("captions from %s", f.Captions...)
	add("prompts from %s", f.Prompt...)
	add("%s as lists of words", f.Tokens...)
	add("splits from %s", f.Split)
	add("approved or draft from %s", f.Status)
	add("ids from %s", f.ID)
	add("not the text in %s", f.Unused...)
	return strings.Join(parts, "; ")
}

// ErrNoCaptions is wrapped by the error for a table that is about something else.
var ErrNoCaptions = errors.New("no captions found")

// Choose decides which fields hold what, from their names and their values.
// Where two readings are possible, its error lists them and says how to pick one.
func (t *Table) Choose(request Request) (f Fields, err error) {
	if i := slices.IndexFunc(t.records, func(r record) bool { return r.fault == "" }); i < 0 && len(t.records) > 0 {
		return f, fmt.Errorf("%s: %s", t.records[0].place, t.records[0].fault)
	} else if i < 0 {
		return f, fmt.Errorf("%s: %w; expected rows of an image's name and its caption, such as: dog.jpg,A dog runs", t.Path, ErrNoCaptions)
	}
	c := &chooser{Table: t, Request: request, all: t.profiles()}
	c.free = c.all
	// What the user named is set aside first, so that it is not chosen for something else.
	image, imageErr := c.takeNamed(request.Image)
	captions, captionErr := c.takeNamed(request.Caption)
	if err := errors.Join(imageErr, captionErr); err != nil {
		return f, err
	}
	c.takePrompts(&f)
	if err := c.chooseImage(&f, image); err != nil {
		return f, err
	}
	if f.Split, err = c.chooseSplit(); err != nil {
		return f, err
	}
	f.Status = c.chooseStatus()
	if captions = c.chooseQuestion(&f, captions); request.Purpose == Prompts && f.Prompt == nil {
		return f, fmt.Errorf("%s: %w", t.Path, ErrNoPrompts)
	} else if request.Purpose == Prompts {
		return f, nil
	} else if captions == nil {
		if captions, err = c.chooseCaptions(); err != nil {
			return f, err
		}
	}
	c.take(captions...)
	f.Captions = namesOf(captions)
	if !f.Answers { // a list of short answers is several people's
		f.Tokens = namesOf(where(captions, (*profile).holdsTokens))
	}
	f.Unused = namesOf(where(c.free, (*profile).holdsProse))
	return f, nil
}

// A chooser hands out a table's fields, each for one use.
type chooser struct {
	*Table
	Request
	all, free []*profile
}

func (c *chooser) take(fields ...*profile) {
	c.free = where(c.free, func(p *profile) bool { return !slices.Contains(fields, p) })
}

func (c *chooser) takeNamed(setting string) (taken []*profile, err error) {
	if setting == "" {
		return nil, nil
	}
	names := []string{setting}
	if _, exact := c.byName[setting]; !exact {
		names = strings.Split(setting, ",")
	}
	for _, name := range names {
		name = strings.TrimSpace(name)
		found := where(c.free, func(p *profile) bool { return p.name == name || p.name == name+".bytes" && p.bytes })
		if found == nil {
			found = where(c.free, func(p *profile) bool { return strings.EqualFold(p.name, name) })
		}
		if found == nil {
			return nil, fmt.Errorf("%s: %w; it has no field %q, only %s", c.Path, ErrNoCaptions, name, quoted(c.names))
		}
		taken = append(taken, found[len(found)-1])
	}
	c.take(taken...)
	return taken, nil
}

// chooseSplit takes a field called split, or else one that holds nothing but splits.
func (c *chooser) chooseSplit() (string, error) {
	found := where(c.free, func(p *profile) bool { return strings.EqualFold(p.name, "split") })
	if found == nil {
		found = where(c.free, func(p *profile) bool {
			// One value throughout says little, and may be a class: the vehicle.
			return p.splits > 0 && p.splits == len(p.sample) && !p.is(slices.Concat(captionNames, textNames, predictionWords, []string{"key"})) &&
				(p.is(splitNames) || p.says(splitNames[:1]) || p.distinct() > 1 && p.distinct() <= 5)
		})
	}
	if found == nil {
		return "", nil
	}
	if c.Purpose != Predictions && slices.ContainsFunc(found[1:], func(p *profile) bool { return !c.agree(found[0], p, strings.EqualFold) }) {
		return "", fmt.Errorf(`%s: the split could be any of the fields %s; name the right one "split"`, c.Path, quoted(namesOf(found)))
	}
	c.take(found...)
	return found[0].name, nil
}

// The values of a status field, in any case.
const (
	Approved = "approved"
	Draft    = "draft"
)

// chooseStatus takes a field called status, unless its values are about something else, such as a download.
func (c *chooser) chooseStatus() string {
	for _, p := range where(c.free, func(p *profile) bool { return p.plain == "status" && !p.nested }) {
		if p.seen == 0 || slices.ContainsFunc(c.records, func(r record) bool {
			return slices.Contains([]string{Approved, Draft}, strings.ToLower(r.first(p.index)))
		}) {
			c.take(p)
			return p.name
		}
	}
	return ""
}

// agree reports whether two fields say the same in each record that has both.
func (c *chooser) agree(a, b *profile, same func(a, b string) bool) bool {
	return !slices.ContainsFunc(c.records, func(r record) bool {
		x, y := r.first(a.index), r.first(b.index)
		return x != "" && y != "" && !same(x, y)
	})
}

// alternatives returns the candidates that no record has together with a chosen
// field, as when files with different names for one thing were joined.
func (c *chooser) alternatives(chosen, candidates []*profile) []*profile {
	never := func(string, string) bool { return false }
	for _, p := range candidates {
		if p.seen > 0 && !slices.ContainsFunc(chosen, func(q *profile) bool { return q == p || !c.agree(p, q, never) }) {
			chosen = append(chosen, p)
		}
	}
	return chosen
}

// The two things that a user can be asked to name, as indices of settings.
const (
	theImage = iota
	theCaption
)

func (c *chooser) noun(which int) string {
	if which == theImage {
		return "image"
	}
	return map[Purpose]string{Captions: "caption", Prompts: "caption", References: "reference", Predictions: "prediction"}[c.Purpose]
}

func (c *chooser) ambiguous(which int, candidates []*profile) error {
	return fmt.Errorf("%s: the %s could be any of the fields %s; choose with %s", c.Path, c.noun(which), quoted(namesOf(candidates)), c.Purpose.setting(which))
}

func (c *chooser) lacking(which int) error {
	return fmt.Errorf("%s: %w; none of its fields (%s) looks like the %s; name it with %s", c.Path, ErrNoCaptions, quoted(c.names), c.noun(which), c.Purpose.setting(which))
}

func where(all []*profile, keep func(*profile) bool) (kept []*profile) {
	for _, p := range all {
		if keep(p) {
			kept = append(kept, p)
		}
	}
	return kept
}

func namesOf(fields []*profile) (names []string) {
	for _, p := range fields {
		names = append(names, p.name)
	}
	return names
}

func quoted(names []string) string {
	const most = 30
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, strconv.Quote(name))
	}
	if len(names) > most {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}
