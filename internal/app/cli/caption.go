package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/base/drafts"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/records"
	"github.com/caplab/caplab/lib/lab"
)

type captioned struct {
	Image      string  `json:"image"`
	Prompt     string  `json:"prompt,omitempty"`
	Caption    string  `json:"caption"`
	LogProb    float64 `json:"log_prob,omitzero"`
	Confidence float64 `json:"confidence,omitzero"`
	// Status and TrainedOn keep a file of these from passing for a person's, or for unseen images.
	Status    string          `json:"status,omitempty"`
	TrainedOn bool            `json:"trained_on,omitempty"`
	Attention []lab.Gaze      `json:"attention,omitempty"`
	Best      []lab.Candidate `json:"best,omitempty"`
}

const modelHelp = "MODEL is a run, a pack, an adapter's folder, a pretrained captioner's hub name or folder, or a model's name at --server."

type captionFlags struct {
	options   lab.Options
	files     drafts.Options
	attention bool
}

func (a *app) caption() *cobra.Command {
	var c captionFlags
	cmd := &cobra.Command{
		Use:   "caption MODEL IMAGE_OR_DIR...",
		Short: "Caption images with a run, a pack or a pretrained captioner",
		Long:  modelHelp + "\nA command that was interrupted goes on where it stopped.",
		Example: "  caplab caption HuggingFaceTB/SmolVLM-256M-Instruct photos/ --out captions.csv\n" +
			"  caplab caption flickr8k photo.jpg holiday/ --set search.beam=5\n  caplab caption flickr8k photo.jpg --best 5\n" +
			"  caplab caption qwen2.5vl photos/ --server http://localhost:11434 --out captions.csv",
		Args: arguments(2, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case c.attention && !a.json:
				return errors.New("--attention is printed only as JSON; add --json")
			case c.options.Best < 0:
				return errors.New("--best takes a number of captions, such as 5")
			}
			c.files.Force = a.force
			return a.captionFiles(cmd.Context(), args[0], args[1:], c)
		},
	}
	loadFlags(cmd, &c.options)
	flags := cmd.Flags()
	flags.StringVar(&c.files.Table, "out", "", "add the captions to a .csv, .json or .jsonl `file` as drafts, and keep a person's rows")
	flags.BoolVar(&c.files.Sidecars, "sidecar", false, "write each caption to a .txt file beside its image, unless a person has written one")
	flags.BoolVar(&c.attention, "attention", false, "with --json, add where in the image the decoder looked for each word")
	flags.IntVar(&c.options.Best, "best", 0, "list up to `N` captions of each image, with their scores")
	cmd.MarkFlagsMutuallyExclusive("attention", "best", "out")
	cmd.MarkFlagsMutuallyExclusive("attention", "best", "sidecar")
	return cmd
}

// captionFiles captions the readable images among files and folders. One that is not readable
// is named, and fails the command once the rest are done.
func (a *app) captionFiles(ctx context.Context, model string, args []string, c captionFlags) error {
	paths, err := a.findImages(args)
	if err != nil {
		return err
	}
	out, err := drafts.Open(ctx, paths, c.files)
	if err != nil {
		return err
	}
	a.warn(out.Warnings...)
	if c.files.Table != "" || c.files.Sidecars {
		paths = out.Wanted
	}
	captioner, err := a.lab.Load(ctx, model, c.options)
	if err != nil {
		return err
	}
	defer captioner.Close()
	requests, err := captioner.Requests(ctx, args...)
	if err != nil {
		return err
	}
	return withReadable(ctx, paths, func(paths []string) error {
		all, err := draft(ctx, captioner, a.among(requests, paths, c), c, out)
		return a.closeDrafts(ctx, out, c.files, all, err)
	})
}

// findImages returns the images among files and folders. A folder's photos in formats that are not read are named, and
// fail nothing, since a camera puts one beside each JPEG.
func (a *app) findImages(args []string) ([]string, error) {
	paths, err := imagefile.Expand(args)
	var images, unread []string
	for _, path := range paths {
		if imagefile.Unread(path) != nil && !slices.Contains(args, path) {
			unread = append(unread, path)
		} else {
			images = append(images, path)
		}
	}
	if unread != nil && images == nil {
		return nil, errors.New(imagefile.DescribeUnread(unread))
	} else if unread != nil {
		a.warn(imagefile.DescribeUnread(unread))
	}
	return images, err
}

// among returns the requests that are about paths. A file of drafts has room for one caption of an image.
func (a *app) among(all []lab.Request, paths []string, c captionFlags) (requests []lab.Request) {
	wanted, first, left := map[string]bool{}, map[string]string{}, 0
	for _, path := range paths {
		wanted[path] = true
	}
	for _, r := range all {
		first[r.Path] = cmp.Or(first[r.Path], r.Prompt)
		if wanted[r.Path] && r.Prompt != first[r.Path] && (c.files.Table != "" || c.files.Sidecars) {
			left++
		} else if wanted[r.Path] {
			requests = append(requests, r)
		}
	}
	if left > 0 {
		a.warn(fmt.Sprintf("%d prompts are not asked, since a file of drafts has one for each image; --json alone prints every answer", left))
	}
	return requests
}

// draft hands each batch of captions to out as it is made, and returns them all.
func draft(ctx context.Context, captioner *lab.Captioner, requests []lab.Request, c captionFlags, out *drafts.Output) ([]captioned, error) {
	paths := make([]string, len(requests))
	for i, r := range requests {
		paths[i], requests[i].Attend = r.Path, c.attention
	}
	trainedOn, err := captioner.TrainedOn(ctx, paths...)
	if err != nil {
		return nil, err
	}
	all := []captioned{}
	err = captioner.Stream(ctx, requests, func(first int, results []lab.Result) error {
		batch := make([]drafts.Draft, len(results))
		for i, r := range results {
			d := drafts.Draft{Path: paths[first+i], Caption: r.Caption, Content: r.Hash, TrainedOn: trainedOn[first+i]}
			batch[i] = d
			all = append(all, captioned{
				Image: d.Path, Prompt: requests[first+i].Prompt, Caption: d.Caption, LogProb: r.LogProb, Confidence: r.Confidence, Status: records.Draft, TrainedOn: d.TrainedOn,
				Attention: r.Gazes, Best: r.Candidates[:min(c.options.Best, len(r.Candidates))],
			})
		}
		return out.Add(ctx, captioner.Name(), batch)
	})
	return all, err
}

func captionRows(all []captioned) (rows [][]string) {
	for _, c := range all {
		asked := []string{c.Image}
		if c.Prompt != "" {
			asked = append(asked, c.Prompt)
		}
		if asked = slices.Clip(asked); len(c.Best) == 0 {
			rows = append(rows, append(asked, c.Caption))
		}
		for _, candidate := range c.Best {
			rows = append(rows, slices.Concat(asked, scoreCells(candidate), []string{candidate.Caption}))
		}
	}
	return rows
}

// scoreCells has a candidate's score and, if it was reranked, the parts of that.
func scoreCells(c lab.Candidate) []string {
	cells := []string{fmt.Sprintf("%.3f", c.Score)}
	if p := c.Parts; p != (lab.Parts{}) {
		cells = append(cells, fmt.Sprintf("search %.3f", p.Search), fmt.Sprintf("fit %.3f", p.Fit), fmt.Sprintf("neighbours %.3f", p.Neighbours))
	}
	return cells
}

// withReadable calls use with the readable images among paths, and names the others in its error.
func withReadable(ctx context.Context, paths []string, use func(paths []string) error) error {
	faults, err := imagefile.Faults(ctx, paths, func() {})
	if err != nil {
		return err
	}
	paths, unreadable := imagefile.Usable(paths, faults)
	if len(paths) == 0 && unreadable != nil {
		return unreadable
	}
	return errors.Join(use(paths), unreadable)
}
