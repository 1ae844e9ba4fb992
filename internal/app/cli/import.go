package cli

import (
	"github.com/spf13/cobra"

	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
)

func (a *app) importPredictions() *cobra.Command {
	var options lab.ImportOptions
	var j results.Judge
	cmd := &cobra.Command{
		Use:     "import PREDICTIONS --refs DIR",
		Short:   "Make a run of captions from elsewhere",
		Long:    "The run serves in the leaderboard, the gallery, compare, mistakes, export and notebooks. It has no model to caption with.",
		Example: "  caplab import blip.json --refs ~/data/flickr8k --name blip\n  caplab compare flickr8k blip",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Refs, options.Drafts, options.Score = j.Refs, j.Drafts, j.Score
			options.ImageField, options.CaptionField, options.RefsImageField, options.RefsCaptionField = j.ImageField, j.CaptionField, j.RefsImageField, j.RefsCaptionField
			run, err := a.lab.Import(cmd.Context(), args[0], options)
			if err != nil {
				return err
			}
			return emit(a, run, func() error { return a.printRun(run) })
		},
	}
	referenceFlags(cmd, &j)
	flags := cmd.Flags()
	flags.StringVar(&options.Name, "name", "", "the run's name (default the file's)")
	flags.StringArrayVar(&options.Tags, "tag", nil, "a `tag` for the run; may be repeated")
	flags.StringVar(&options.Split, "split", "", "train, val or test (default the images' own, or test if the data has no splits)")
	_ = cmd.MarkFlagRequired("refs") // the flag exists
	return cmd
}
