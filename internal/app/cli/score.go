package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/lib/results"
)

func (a *app) printScored(s results.Scored) error {
	return emit(a, s, func() error {
		columns := []results.Row{results.Entry{Name: "score [95% interval]", Evaluation: s.Evaluation}.Row()}
		if s.Human != nil {
			columns = append(columns, results.Entry{Name: "human", Evaluation: s.Human}.Row())
		}
		if err := a.table(captionview.ScoreTable(columns)); err != nil {
			return err
		}
		return a.table([][]string{{}, {s.Signature}})
	})
}

func (a *app) score() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "score PREDICTIONS_OR_RUN",
		Short: "Score anyone's captions, or a run's again without decoding",
		Long:  "Score predictions, given as COCO results JSON, a JSON map from id to caption, CSV or Parquet; or a run's stored captions.",
		Example: "  caplab score predictions.json --refs ~/data/flickr8k\n" +
			"  caplab score flickr8k --protocol nltk --metrics full",
		Args: arguments(1, 1),
	}
	j := a.newJudge(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var err error
		system := results.System{Path: args[0]}
		if !fileio.IsFile(system.Path) {
			if system.Run, err = a.findRun(system.Path); err != nil {
				return fmt.Errorf("there is no file %s, and %w", system.Path, err)
			}
		}
		s, err := j.Judge(cmd.Context(), system)
		if err != nil {
			return err
		}
		a.warn(s.Warnings...)
		return a.printScored(s)
	}
	return cmd
}
