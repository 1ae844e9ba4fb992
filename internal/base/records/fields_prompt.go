package records

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/imagename"
)

// NoPrompts is the [Request.Prompt] that reads none.
const NoPrompts = "none"

// placeholder is a field's name in a template, as in {title}. The braces of JSON do not match.
var placeholder = regexp.MustCompile(`\{([\pL_](?:[\pL\pN_ .-]*[\pL\pN_])?)\}`)

// FieldsIn returns the names that a template has in braces.
func FieldsIn(template string) (names []string) {
	for _, match := range placeholder.FindAllStringSubmatch(template, -1) {
		if !slices.Contains(names, match[1]) {
			names = append(names, match[1])
		}
	}
	return names
}

// Fill puts each field's value in its place, and reads none as a template itself.
func Fill(template string, value func(field string) string) string {
	return placeholder.ReplaceAllStringFunc(template, func(braced string) string { return value(braced[1 : len(braced)-1]) })
}

// ErrNoPrompts is wrapped by the error for a table that lacks the fields which were named for its prompts.
var ErrNoPrompts = errors.New("no prompts found")

// takePrompts sets aside the fields that a request names for the prompts. A table that lacks one gives no prompts.
func (c *chooser) takePrompts(f *Fields) {
	if c.Prompt == "" || c.Prompt == NoPrompts {
		return
	}
	names, isTemplate := FieldsIn(c.Prompt), true
	if names == nil {
		names, isTemplate = []string{c.Prompt}, false
	}
	var found []*profile
	for _, name := range names {
		named := where(c.all, func(p *profile) bool { return strings.EqualFold(p.name, name) })
		if named == nil {
			return
		}
		found = append(found, imagename.Prefer(named, func(p *profile) bool { return p.name == name })[0])
	}
	// A prompt may quote the image's own name.
	c.take(where(found, func(p *profile) bool { return !p.mostly(p.files) && !p.is(idNames) })...)
	if f.Prompt = namesOf(found); isTemplate {
		f.Template = Fill(c.Prompt, func(name string) string { return "{" + f.Prompt[slices.Index(names, name)] + "}" })
	}
}

// chooseQuestion finds a record's question and, if they are not named, its answers. It returns the captions as they were in any other table.
func (c *chooser) chooseQuestion(f *Fields, captions []*profile) []*profile {
	isSpeech := func(p *profile, speakers []string) bool {
		return p.nested && p.seen > 0 && p.says(speakers) && (p.is(speechNames) || p.is(speakers))
	}
	byLikeliest := func(fields []*profile, names []string) []*profile {
		fields = where(fields, func(p *profile) bool { return p.is(names) && p.seen > 0 && !p.bytes && !p.mostly(p.files) })
		return imagename.Best(fields, func(p *profile) int { return -slices.Index(names, p.plain) })
	}
	questions, answers := where(c.free, func(p *profile) bool { return isSpeech(p, userWords) }), where(slices.Concat(c.free, captions), func(p *profile) bool { return isSpeech(p, modelWords) })
	if f.Chat = answers != nil; !f.Chat {
		questions, answers = byLikeliest(c.free, questionNames), byLikeliest(slices.Concat(c.free, captions), answerNames)
	}
	hasCaptions := slices.ContainsFunc(c.free, func(p *profile) bool { return captionEvidence(p) == calledCaption && p.seen > 0 })
	switch {
	case c.Purpose == Predictions: // which say what they were asked
		answers = nil
	case captions == nil && hasCaptions && answers != nil, captions != nil && answers != nil && !slices.Contains(answers, captions[0]):
		f.Chat = false
		return captions // the questions go with other answers
	case answers == nil: // alone, a prompt may be what an image was made from, and a query what found it
		questions = where(questions, func(p *profile) bool { return f.Chat || p.nested || p.is(questionNames[:2]) })
	}
	if questions != nil {
		questions = questions[:1]
		if questions[0].plain == "instruction" { // Alpaca's layout has the rest of it apart
			questions = append(questions, byLikeliest(c.free, []string{"input"})...)
		}
		if c.take(questions...); c.Prompt == "" {
			f.Prompt = namesOf(questions)
		}
	}
	if captions == nil && answers != nil && (questions != nil || f.Prompt != nil || f.Chat) {
		f.Answers = true
		return answers
	}
	return captions
}

// imageMark is where a chat's template puts the image, which caplab always shows first.
var imageMark = regexp.MustCompile(`\s*(<image(_\d+)?>|<img>.*?</img>|<\|image\|>)\s*`)

// promptOf returns a record's prompt: that of its first turn, if it has several.
func (t *Table) promptOf(r record, f Fields) string {
	value := func(name string) string {
		var parts []string
		turn, separator := int32(-1), ", "
		for _, c := range r.cells {
			if c.field == t.byName[name] && filled(c.text) && (!f.Chat || turn < 0 || c.item == turn) {
				parts, turn = append(parts, strings.TrimSpace(strings.ReplaceAll(c.text, "\x00", ""))), c.item
			}
		}
		if f.Chat {
			separator = "\n"
		}
		return strings.Join(parts, separator)
	}
	if f.Template != "" {
		return Fill(f.Template, value)
	}
	var parts []string
	for _, name := range f.Prompt {
		parts = append(parts, value(name))
	}
	return strings.TrimSpace(imageMark.ReplaceAllString(strings.Join(parts, "\n"), " "))
}

// firstTurn returns a chat's record without the turns after its first answer, and counts the answers that it leaves out.
func (r record) firstTurn(answers []int32) (_ record, later int) {
	first, last := int32(-1), int32(-1)
	r.cells = slices.DeleteFunc(slices.Clone(r.cells), func(c cell) bool {
		switch {
		case !slices.Contains(answers, c.field):
			return false
		case first < 0:
			first, last = c.item, c.item
		case c.item != last:
			last, later = c.item, later+1
		}
		return c.item != first
	})
	return r, later
}

// MayHavePrompts reports, at little cost, whether a source could have the fields of a [Request.Prompt], or else questions.
func (s *Source) MayHavePrompts(prompt string) bool {
	head := strings.ToLower(s.text[:min(len(s.text), 1<<16)])
	return s.Form == Workbook || s.Form == Parquet || prompt != "" && s.Form != Shard ||
		slices.ContainsFunc(slices.Concat(questionNames, userWords), func(name string) bool { return strings.Contains(head, name) })
}
