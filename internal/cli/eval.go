package cli

import (
	"github.com/spf13/cobra"

	"github.com/caplab/caplab/lib/lab"
)

func (a *app) eval() *cobra.Command {
	var options lab.Options
	var split string
	cmd := &cobra.Command{
		Use:     "eval RUN",
		Short:   "Caption a split with a run, and score it",
		Example: "  caplab eval flickr8k --split val --set search.beam=5 --set score.metrics=full",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := a.lab.Store().Find(args[0])
			if err != nil {
				return err
			}
			evaluation, err := a.lab.Evaluate(cmd.Context(), run, split, options)
			if err != nil {
				return err
			}
			return a.printScored(scored{Evaluation: evaluation})
		},
	}
	loadFlags(cmd, &options)
	cmd.Flags().StringVar(&split, "split", "", "train, val or test (default test, or val if the data has no test images)")
	cmd.Flags().StringVar(&options.Data, "data", "", "a data set's `folder`, in place of the run's own")
	return cmd
}
