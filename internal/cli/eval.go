package cli

import (
	"github.com/spf13/cobra"

	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
)

func (a *app) eval() *cobra.Command {
	var options lab.Options
	var split string
	cmd := &cobra.Command{
		Use:     "eval RUN...",
		Short:   "Caption a split with a run, and score it",
		Long:    "Caption a split with a run, and score it. Several runs are an ensemble, which is kept as a run of its own.",
		Example: "  caplab eval flickr8k --split val --set search.beam=5 --set score.metrics=full\n  caplab eval demo-small demo-large",
		Args:    arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			runs, err := a.findRuns(args)
			if err != nil {
				return err
			}
			var evaluation *results.Evaluation
			if len(runs) == 1 {
				evaluation, err = a.lab.Evaluate(cmd.Context(), runs[0], split, options)
			} else {
				evaluation, err = a.lab.EvaluateEnsemble(cmd.Context(), runs, split, options)
			}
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
