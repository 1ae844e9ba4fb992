package cli

import (
	"github.com/spf13/cobra"

	"github.com/caplab/caplab/lib/lab"
)

func (a *app) importPredictions() *cobra.Command {
	var options lab.ImportOptions
	var fields fieldNames
	cmd := &cobra.Command{
		Use:     "import PREDICTIONS --refs DIR",
		Short:   "Make a run of captions from elsewhere",
		Long:    "The run serves in the leaderboard, the gallery, compare, mistakes, export and notebooks. It has no model to caption with.",
		Example: "  caplab import blip.json --refs ~/data/flickr8k --name blip\n  caplab compare flickr8k blip",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.ImageField, options.CaptionField, options.RefsImageField, options.RefsCaptionField = fields.image, fields.caption, fields.refsImage, fields.refsCaption
			run, err := a.lab.Import(cmd.Context(), args[0], options)
			if err != nil {
				return err
			}
			return emit(a, run, func() error { return a.printRun(run) })
		},
	}
	fields.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&options.Refs, "refs", "", "the references: a data set's `folder or file`")
	flags.StringVar(&options.Name, "name", "", "the run's name (default the file's)")
	flags.StringArrayVar(&options.Tags, "tag", nil, "a `tag` for the run; may be repeated")
	flags.StringVar(&options.Split, "split", "", "train, val or test (default the images' own, or test if the data has no splits)")
	flags.StringVar(&options.Score.Protocol, "protocol", "", "coco, nltk or spaces (default coco)")
	flags.StringSliceVar(&options.Score.Metrics, "metrics", nil, "a `list` of metrics, quick (no downloads) or full (with BERTScore)")
	_ = cmd.MarkFlagRequired("refs") // the flag exists
	return cmd
}
