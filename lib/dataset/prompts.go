package dataset

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/caplab/caplab/internal/base/records"
	"github.com/caplab/caplab/lib/experiment"
)

// maxPrompt is the most characters of one, as for model.prompt.
const maxPrompt = 4000

// Prompts returns what a folder's tables ask about each image, by its absolute path. The tables need no captions.
// It is an error if the settings name fields that no table has.
func Prompts(ctx context.Context, settings experiment.Data) (map[string][]string, error) {
	l := &loader{settings: settings}
	if settings.PromptField == records.NoPrompts {
		return nil, nil
	} else if err := l.openFolders(); err != nil {
		return nil, err
	}
	l.finder = newFinder(l.images, l.settings.Images == "")
	return l.readPrompts(ctx)
}

func (l *loader) namesPrompts() bool {
	return l.settings.PromptField != "" && l.settings.PromptField != records.NoPrompts
}

func (l *loader) readPrompts(ctx context.Context) (map[string][]string, error) {
	var paths []string
	for _, file := range slices.Concat(l.root.files, l.root.outputs) {
		if records.Named(file) && !isNote(file) {
			paths = append(paths, l.root.path(file))
		}
	}
	if named := l.settings.Captions; isRegular(named) {
		paths = append([]string{named}, paths...)
	}
	var files []*annotationFile
	for _, path := range paths {
		if file := l.promptsIn(path); file != nil {
			files = append(files, file)
		}
	}
	if files == nil && l.namesPrompts() {
		return nil, fmt.Errorf("%w: no table in %s names its images and has the fields of %q; give the folder that holds such a table, or change the prompt",
			records.ErrNoPrompts, l.root.dir, l.settings.PromptField)
	}
	prompts := map[string][]string{}
	for _, file := range files {
		claims, err := l.settleClaims(ctx, []*annotationFile{file})
		if err != nil {
			return nil, err
		}
		for i, c := range claims {
			if prompt := file.annotations[i].prompt; c.path() != "" && !slices.Contains(prompts[c.path()], prompt) {
				prompts[c.path()] = append(prompts[c.path()], prompt)
			}
		}
	}
	return prompts, nil
}

// promptsIn returns nil for a file that is about something else, or cannot be read.
func (l *loader) promptsIn(path string) *annotationFile {
	source, err := records.Open(path)
	if err != nil || !source.MayHavePrompts(l.settings.PromptField) {
		return nil
	}
	table, err := source.Table()
	if err != nil {
		return nil
	}
	near := absolute(filepath.Dir(path))
	fields, err := table.Choose(records.Request{Purpose: records.Prompts, Image: l.settings.ImageField, Prompt: l.settings.PromptField, Exists: l.exists(near)})
	if err != nil || fields.Bytes != "" {
		return nil
	}
	file := &annotationFile{Source: &Source{Path: path}}
	for _, row := range table.Rows(fields) {
		if row.Fault == "" && row.Prompt != "" && utf8.RuneCountInString(row.Prompt) <= maxPrompt {
			file.annotations = append(file.annotations, annotation{place: row.Place, name: row.Image, near: near, prompt: row.Prompt})
		}
	}
	return file
}

// joinPrompts gives the named prompts to images whose captions come from another file, such as reviews.jsonl.
func (l *loader) joinPrompts(ctx context.Context, j *joiner) error {
	unasked := slices.DeleteFunc(slices.Clone(j.all), func(one *joined) bool { return len(one.Captions) == 0 || one.firstPrompt() != "" })
	if !l.namesPrompts() || len(unasked) == 0 {
		return nil
	}
	prompts, err := l.readPrompts(ctx)
	if err != nil && len(unasked) == len(j.all) {
		return err
	}
	var lacking []string
	for _, one := range unasked {
		prompt := Unfilled(l.settings.PromptField)
		if found := prompts[one.Path]; found != nil {
			prompt = found[0]
		} else {
			lacking = append(lacking, one.claim.name)
		}
		one.prompts = slices.Repeat([]string{prompt}, len(one.Captions))
	}
	if lacking != nil {
		j.warn("images for which no table has a prompt, or the fields for one: %d, such as %s", len(lacking), lacking[0])
	}
	return nil
}

// Unfilled is the prompt of an image that no table has a row for: a template with its fields left blank, or else "" for the model's own.
func Unfilled(promptField string) string {
	if records.FieldsIn(promptField) == nil {
		return ""
	}
	return records.Fill(promptField, func(string) string { return "" })
}

func (one *joined) firstPrompt() string { return cmp.Or(one.prompts...) }

// addCaption keeps prompts nil while no caption has one, as in most data.
func (one *joined) addCaption(caption, prompt string) {
	if prompt != "" || one.prompts != nil {
		one.prompts = append(append(one.prompts, make([]string, len(one.Captions)-len(one.prompts))...), prompt)
	}
	one.Captions = append(one.Captions, caption)
}

// dropAnswers removes the captions of one prompt, or of the first if that is empty, and returns that prompt.
func (one *joined) dropAnswers(prompt string) string {
	captions, prompts, first := one.Captions, one.prompts, one.firstPrompt()
	one.Captions, one.prompts = nil, nil
	for i := 0; i < len(captions) && first != ""; i++ {
		if own := cmp.Or(prompts[i], first); own != cmp.Or(prompt, first) {
			one.addCaption(captions[i], own)
		}
	}
	if first == "" {
		return ""
	}
	return cmp.Or(prompt, first)
}

// byPrompt returns the image once for each thing that it is asked. A caption with no prompt answers the first.
func (one *joined) byPrompt() (images []Image) {
	first := one.firstPrompt()
	if first == "" {
		return []Image{one.Image}
	}
	positions := map[string]int{}
	for i, caption := range one.Captions {
		prompt := cmp.Or(one.prompts[i], first)
		if _, seen := positions[prompt]; !seen {
			positions[prompt], images = len(images), append(images, one.Image)
			images[len(images)-1].Prompt, images[len(images)-1].Captions = prompt, nil
		}
		images[positions[prompt]].Captions = append(images[positions[prompt]].Captions, caption)
	}
	for i := 0; i < len(images) && len(images) > 1; i++ {
		digest := sha256.Sum256([]byte(images[i].Prompt))
		images[i].ID += fmt.Sprintf("#%x", digest[:4])
	}
	return images
}

// HasPrompts reports whether the data asks any of the images a prompt of its own.
func HasPrompts(images []Image) bool {
	return slices.ContainsFunc(images, func(image Image) bool { return image.Prompt != "" })
}

// Picture returns an image's ID without what tells its prompts apart, so it is the same for them all.
func (d *Dataset) Picture(image Image) string { return cmp.Or(d.origins[image.ID].picture, image.ID) }

// askedAgain returns the groups of images that are one picture under several prompts.
func (d *Dataset) askedAgain() (groups [][]*Image) {
	positions := map[string]int{}
	for i, image := range d.Images {
		if picture := d.origins[image.ID].picture; picture != "" {
			if _, seen := positions[picture]; !seen {
				positions[picture], groups = len(groups), append(groups, nil)
			}
			groups[positions[picture]] = append(groups[positions[picture]], &d.Images[i])
		}
	}
	return groups
}
