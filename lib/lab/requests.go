package lab

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/records"
	"github.com/caplab/caplab/internal/run"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
)

// Requests returns one for each image file among paths, which are files or folders, and for each prompt that
// its folder's tables ask of it. A prompt that was given to the captioner is asked of them all, with its fields filled in.
func (c *Captioner) Requests(ctx context.Context, paths ...string) (requests []Request, err error) {
	settings := experiment.Default().Data
	if settings.PromptField = c.settings.Reading().PromptField; settings.PromptField == "" && c.settings.Model.Prompt != c.usual {
		settings.PromptField = records.NoPrompts
	}
	wasAsked := c.run != nil && slices.ContainsFunc(c.run.Record.Read, func(r run.Reading) bool { return r.Fields.Prompt != nil })
	expected := settings.PromptField != records.NoPrompts && (settings.PromptField != "" || wasAsked)
	byFolder, unasked := map[string]map[string][]string{}, 0
	for _, path := range paths {
		images, err := imagefile.Expand([]string{path})
		if err != nil {
			return nil, err
		}
		if settings.Dir = path; !fileio.IsDir(path) {
			settings.Dir = filepath.Dir(path)
		}
		if _, read := byFolder[settings.Dir]; !read && (expected || settings.Dir == path) {
			if byFolder[settings.Dir], err = dataset.Prompts(ctx, settings); err != nil {
				return nil, err
			} else if count := len(byFolder[settings.Dir]); count > 0 {
				c.log.Info(fmt.Sprintf("the tables in %s give %d images prompts of their own", settings.Dir, count))
			}
		}
		for _, image := range images {
			absolute, _ := filepath.Abs(image) // it has just been found, so there is a working folder
			prompts := byFolder[settings.Dir][absolute]
			if prompts == nil {
				prompts, unasked = []string{dataset.Unfilled(settings.PromptField)}, unasked+1
			}
			for _, prompt := range prompts {
				requests = append(requests, Request{Path: image, Prompt: prompt})
			}
		}
	}
	if expected && unasked > 0 {
		c.log.Warn(fmt.Sprintf("%d images have no prompt in their folder's tables, and are asked %q", unasked, cmp.Or(dataset.Unfilled(settings.PromptField), c.settings.Model.Prompt)))
	}
	return requests, nil
}
