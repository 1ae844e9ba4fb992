package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
)

// scored is what score and eval print.
type scored struct {
	*results.Evaluation
	Unmatched score.Unmatched     `json:"unmatched,omitzero"`
	Human     *results.Evaluation `json:"human,omitempty"`
}

func (a *app) printScored(s scored) error {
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
		sys := system{path: args[0]}
		if !fileio.IsFile(sys.path) {
			if sys.run, err = a.findRun(sys.path); err != nil {
				return fmt.Errorf("there is no file %s, and %w", sys.path, err)
			}
		}
		all, err := j.scoreOnOneSplit(cmd.Context(), []system{sys})
		if err != nil {
			return err
		}
		s := all[0]
		a.warn(s.Warnings...)
		if j.human {
			options, err := j.options(cmd.Context(), sys.run)
			if err != nil {
				return err
			}
			if s.Human, err = s.Evaluation.Human(cmd.Context(), options); err != nil {
				return err
			}
		}
		return a.printScored(s)
	}
	return cmd
}
