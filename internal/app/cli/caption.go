package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/base/drafts"
	"github.com/caplab/caplab/internal/base/fetch"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/records"
	"github.com/caplab/caplab/lib/lab"
)

type captioned struct {
	Image   string `json:"image"`
	Caption string `json:"caption"`
	// Status and TrainedOn keep a file of these from passing for a person's, or for unseen images.
	Status    string          `json:"status,omitempty"`
	TrainedOn bool            `json:"trained_on,omitempty"`
	Attention []lab.Gaze      `json:"attention,omitempty"`
	Best      []lab.Candidate `json:"best,omitempty"`
}

func (a *app) caption() *cobra.Command {
	var options lab.Options
	var attention bool
	var files drafts.Options
	cmd := &cobra.Command{
		Use:   "caption MODEL IMAGE_OR_DIR...",
		Short: "Caption images with a run, a pack or a pretrained captioner",
		Long:  "MODEL is a run, a pack, or a pretrained captioner's hub name or folder.\nA command that was interrupted goes on where it stopped.",
		Example: "  caplab caption HuggingFaceTB/SmolVLM-256M-Instruct photos/ --out captions.csv\n" +
			"  caplab caption flickr8k photo.jpg holiday/ --set search.beam=5\n  caplab caption flickr8k photo.jpg --best 5",
		Args: arguments(2, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			load, err := a.findModel(args[0])
			switch {
			case err != nil:
				return err
			case attention && !a.json:
				return errors.New("--attention is printed only as JSON; add --json")
			case options.Best < 0:
				return errors.New("--best takes a number of captions, such as 5")
			}
			return a.withImages(ctx, args[1:], func(paths []string) error {
				files.Force = a.force
				out, err := drafts.Open(paths, files)
				if err != nil {
					return err
				}
				if a.warn(out.Warnings...); files.Table != "" || files.Sidecars {
					paths = out.Wanted
				}
				captioner, err := load(ctx, options)
				if err != nil {
					return err
				}
				defer captioner.Close()
				var all []captioned
				switch {
				case attention:
					all, err = attendToFiles(ctx, captioner, paths)
				case options.Best > 0:
					all, err = rankFiles(ctx, captioner, paths, options.Best)
				default:
					return a.draft(ctx, captioner, paths, out, files)
				}
				if err != nil {
					return err
				}
				return emit(a, all, func() error { return a.table(captionRows(all)) })
			})
		},
	}
	loadFlags(cmd, &options)
	flags := cmd.Flags()
	flags.StringVar(&options.Prompt, "prompt", "", "the `text` that a pretrained captioner is asked about each image")
	flags.StringVar(&files.Table, "out", "", "add the captions to a .csv, .json or .jsonl `file` as drafts, and keep a person's rows")
	flags.BoolVar(&files.Sidecars, "sidecar", false, "write each caption to a .txt file beside its image, unless a person has written one")
	flags.BoolVar(&attention, "attention", false, "with --json, add where in the image the decoder looked for each word")
	flags.IntVar(&options.Best, "best", 0, "list up to `N` captions of each image, with their scores")
	cmd.MarkFlagsMutuallyExclusive("attention", "best", "out")
	cmd.MarkFlagsMutuallyExclusive("attention", "best", "sidecar")
	return cmd
}

// findModel returns what loads a run or, where there is none, the pretrained captioner that name may be.
func (a *app) findModel(name string) (func(context.Context, lab.Options) (*lab.Captioner, error), error) {
	run, err := a.lab.Store().Find(name)
	if err == nil {
		return func(ctx context.Context, options lab.Options) (*lab.Captioner, error) {
			return a.lab.Captioner(ctx, run, options)
		}, nil
	}
	// A mistyped path must not be sent to the hub.
	owner, _, _ := strings.Cut(name, "/")
	if onHub := fetch.IsHubName(name) && !fileio.Exists(owner); !onHub && !fileio.IsFile(filepath.Join(name, "config.json")) {
		return nil, err
	}
	return func(ctx context.Context, options lab.Options) (*lab.Captioner, error) {
		return a.lab.Pretrained(ctx, name, options)
	}, nil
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

func rankFiles(ctx context.Context, captioner *lab.Captioner, paths []string, count int) (all []captioned, err error) {
	found, err := captioner.Candidates(ctx, paths...)
	for i, ranked := range found {
		all = append(all, captioned{Image: paths[i], Caption: ranked[0].Caption, Status: records.Draft, Best: ranked[:min(count, len(ranked))]})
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
		all = append(all, captioned{Image: path, Caption: caption, Status: records.Draft, Attention: gazes})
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
