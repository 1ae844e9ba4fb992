package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/disk"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// A judge scores files of predictions and stored runs, for score and compare.
type judge struct {
	*app
	refs, split, protocol, metrics string
	human                          bool

	references *dataset.Dataset
}

func (a *app) newJudge(cmd *cobra.Command) *judge {
	j := &judge{app: a}
	flags := cmd.Flags()
	flags.StringVar(&j.refs, "refs", "", "the references: a data set's `folder or file` (a run has its own)")
	flags.StringVar(&j.split, "split", "", "which of a run's splits (default test, or val if it has none)")
	flags.StringVar(&j.protocol, "protocol", "", "coco or nltk (default coco, or a run's own)")
	flags.StringVar(&j.metrics, "metrics", "", "a `list` of metrics, quick (no downloads) or full (with BERTScore)")
	flags.BoolVar(&j.human, "human", false, "also score the references against each other, leaving one out")
	return j
}

// runsAmong returns the run that each argument names, or nil for a file. It
// also settles the split, as one that all of those runs have.
func (j *judge) runsAmong(args []string) ([]*track.Run, error) {
	runs, split := make([]*track.Run, len(args)), dataset.Test
	for i, arg := range args {
		if disk.IsFile(arg) {
			continue
		}
		var err error
		if runs[i], err = j.lab.Store().Find(arg); err != nil {
			return nil, fmt.Errorf("there is no file %s, and %w", arg, err)
		}
		if runs[i].Scores[dataset.Test] == nil {
			split = dataset.Val
		}
	}
	j.split = cmp.Or(j.split, split)
	return runs, nil
}

// evaluate scores a run if there is one, and else the file at path. It also
// returns the options that it used.
func (j *judge) evaluate(ctx context.Context, path string, run *track.Run) (s scored, options score.Options, err error) {
	if options, err = j.options(run); err != nil {
		return s, options, err
	}
	if run == nil {
		s, err = j.scoreFile(ctx, path, options)
		return s, options, err
	}
	if s.Evaluation, err = results.Of(run, j.split); err != nil {
		return s, options, err
	}
	if j.refs != "" {
		s, err = j.againstReferences(ctx, s.Items, options)
	} else if j.protocol != "" || j.metrics != "" {
		s.Evaluation, err = s.Rescore(ctx, options)
	}
	return s, options, err
}

func (j *judge) options(run *track.Run) (score.Options, error) {
	settings := experiment.Default().Score
	if run != nil {
		trained, err := results.Settings(run)
		if err != nil {
			return score.Options{}, err
		}
		settings = trained.Score
	}
	if settings.Protocol = cmp.Or(j.protocol, settings.Protocol); j.metrics != "" {
		settings.Metrics = []string{j.metrics}
	}
	return j.lab.ScoreOptions(settings)
}
