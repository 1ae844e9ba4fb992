package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/lib/lab"
)

type captioned struct {
	Image     string          `json:"image"`
	Caption   string          `json:"caption"`
	Attention []lab.Gaze      `json:"attention,omitempty"`
	Best      []lab.Candidate `json:"best,omitempty"`
}

func (a *app) caption() *cobra.Command {
	var options lab.Options
	var attention bool
	cmd := &cobra.Command{
		Use:     "caption RUN IMAGE_OR_DIR...",
		Short:   "Caption new images with a run",
		Example: "  caplab caption flickr8k photo.jpg holiday/ --set search.beam=5\n  caplab caption flickr8k photo.jpg --best 5",
		Args:    arguments(2, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := a.lab.Store().Find(args[0])
			if err != nil {
				return err
			}
			if attention && !a.json {
				return errors.New("--attention is printed only as JSON; add --json")
			}
			if options.Best < 0 {
				return errors.New("--best takes a number of captions, such as 5")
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
				} else if options.Best > 0 {
					describe = rankFor(options.Best)
				}
				all, err := describe(cmd.Context(), captioner, paths)
				if err != nil {
					return err
				}
				return emit(a, all, func() error { return a.table(captionRows(all)) })
			})
		},
	}
	loadFlags(cmd, &options)
	cmd.Flags().BoolVar(&attention, "attention", false, "with --json, add where in the image the decoder looked for each word")
	cmd.Flags().IntVar(&options.Best, "best", 0, "list up to `N` captions of each image, with their scores")
	cmd.MarkFlagsMutuallyExclusive("attention", "best")
	return cmd
}

func captionRows(all []captioned) (rows [][]string) {
	for _, c := range all {
		if c.Best == nil {
			rows = append(rows, []string{c.Image, c.Caption})
		}
		for _, candidate := range c.Best {
			rows = append(rows, []string{c.Image, fmt.Sprintf("%.3f", candidate.Score), candidate.Caption})
		}
	}
	return rows
}

func rankFor(count int) func(context.Context, *lab.Captioner, []string) ([]captioned, error) {
	return func(ctx context.Context, captioner *lab.Captioner, paths []string) (all []captioned, err error) {
		found, err := captioner.Candidates(ctx, paths...)
		for i, ranked := range found {
			all = append(all, captioned{Image: paths[i], Caption: ranked[0].Caption, Best: ranked[:min(count, len(ranked))]})
		}
		return all, err
	}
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
		img, err := imagefile.Decode(path)
		if err != nil {
			return nil, err
		}
		caption, gazes, err := captioner.Attend(ctx, img)
		if err != nil {
			return nil, err
		}
		all = append(all, captioned{Image: path, Caption: caption, Attention: gazes})
	}
	return all, nil
}

// withImages calls use with the readable images among files and folders. One
// that is not readable is named, and fails the command once the rest are done.
func (a *app) withImages(ctx context.Context, args []string, use func(paths []string) error) error {
	paths, err := imagefile.Expand(args)
	if err != nil {
		return err
	}
	faults, err := imagefile.Faults(ctx, paths, func() {})
	if err != nil {
		return err
	}
	paths, unreadable := imagefile.Usable(paths, faults)
	if len(paths) == 0 {
		return unreadable
	}
	return errors.Join(use(paths), unreadable)
}
