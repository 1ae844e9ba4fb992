package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/picture"
	"github.com/caplab/caplab/lib/lab"
)

type captioned struct {
	Image     string     `json:"image"`
	Caption   string     `json:"caption"`
	Attention []lab.Gaze `json:"attention,omitempty"`
}

func (a *app) caption() *cobra.Command {
	var options lab.Options
	var attention bool
	cmd := &cobra.Command{
		Use:     "caption RUN IMAGE_OR_DIR...",
		Short:   "Caption new images with a run",
		Example: "  caplab caption flickr8k photo.jpg holiday/ --set search.beam=5",
		Args:    arguments(2, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := a.lab.Store().Find(args[0])
			if err != nil {
				return err
			}
			if attention && !a.json {
				return errors.New("--attention is printed only as JSON; add --json")
			}
			return a.withImages(cmd.Context(), args[1:], func(paths []string) error {
				captioner, err := a.lab.Captioner(cmd.Context(), run, options)
				if err != nil {
					return err
				}
				defer captioner.Close()
				describe := captionFiles
				if attention {
					describe = attendToFiles
				}
				all, err := describe(cmd.Context(), captioner, paths)
				if err != nil {
					return err
				}
				var rows [][]string
				for _, c := range all {
					rows = append(rows, []string{c.Image, c.Caption})
				}
				return emit(a, all, func() error { return a.table(rows) })
			})
		},
	}
	loadFlags(cmd, &options)
	cmd.Flags().BoolVar(&attention, "attention", false, "with --json, add where in the image the decoder looked for each word")
	return cmd
}

func captionFiles(ctx context.Context, captioner *lab.Captioner, paths []string) (all []captioned, err error) {
	captions, err := captioner.CaptionFiles(ctx, paths...)
	for i, caption := range captions {
		all = append(all, captioned{Image: paths[i], Caption: caption})
	}
	return all, err
}

func attendToFiles(ctx context.Context, captioner *lab.Captioner, paths []string) (all []captioned, err error) {
	for _, path := range paths {
		img, err := picture.Decode(path)
		if err != nil {
			return nil, err
		}
		caption, gazes, err := captioner.Attend(ctx, img)
		if err != nil {
			return nil, err
		}
		all = append(all, captioned{path, caption, gazes})
	}
	return all, nil
}

// withImages calls use with the readable images among files and folders. One
// that is not readable is named, and fails the command once the rest are done.
func (a *app) withImages(ctx context.Context, args []string, use func(paths []string) error) error {
	paths, err := picture.Expand(args)
	if err != nil {
		return err
	}
	faults, err := picture.Faults(ctx, paths, func() {})
	if err != nil {
		return err
	}
	var unreadable error
	paths = slices.DeleteFunc(paths, func(path string) bool {
		if faults[path] != "" {
			unreadable = errors.Join(unreadable, fmt.Errorf("%s: %s", path, faults[path]))
		}
		return faults[path] != ""
	})
	if len(paths) == 0 {
		return unreadable
	}
	return errors.Join(use(paths), unreadable)
}
