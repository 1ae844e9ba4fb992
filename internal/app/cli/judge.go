package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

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

	fields     fieldNames
	references *dataset.Dataset
}

func (a *app) newJudge(cmd *cobra.Command) *judge {
	j := &judge{app: a}
	j.fields.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&j.refs, "refs", "", "the references: a data set's `folder or file` (a run has its own); for siglip_score, a folder of images will do")
	flags.StringVar(&j.split, "split", "", "train, val or test (default test, or val if a run has no test scores or a file's images are of val)")
	flags.StringVar(&j.protocol, "protocol", "", "coco, nltk or spaces (default coco, or a run's own)")
	flags.StringVar(&j.metrics, "metrics", "", "a `list` of metrics, quick (no downloads) or full (with BERTScore)")
	flags.BoolVar(&j.human, "human", false, "also score the references against each other, leaving one out")
	return j
}

// A system is a source of captions: a run, or else a file of predictions.
type system struct {
	run  *track.Run
	path string
}

// evaluate scores a file, or a run's captions of a split.
func (j *judge) evaluate(ctx context.Context, sys system, split string) (s scored, err error) {
	options, err := j.options(ctx, sys.run)
	if err != nil {
		return s, err
	}
	if sys.run == nil {
		return j.scoreFile(ctx, sys.path, options)
	}
	own, err := results.Of(sys.run, split)
	switch {
	case err != nil:
		return s, err
	case j.refs != "":
		if s, err = j.againstReferences(ctx, own.Items, options); err != nil {
			return s, fmt.Errorf("run %s: %w", sys.run.ID, err)
		}
		s.Source = own.Source
		s.Source.Score, s.Source.Scoring = nil, ""
	case j.protocol != "" || j.metrics != "":
		s.Evaluation, err = own.Rescore(ctx, options)
	default:
		s.Evaluation = own
	}
	return s, err
}

func (j *judge) options(ctx context.Context, run *track.Run) (score.Options, error) {
	e := experiment.Default()
	if run != nil {
		var err error
		if e, err = results.Settings(run); err != nil {
			return score.Options{}, err
		}
	}
	settings := e.Score
	if settings.Protocol = cmp.Or(j.protocol, settings.Protocol); j.metrics != "" {
		settings.Metrics = []string{j.metrics}
	}
	options, err := j.lab.ScoreOptions(settings)
	if rescored := j.metrics != "" || j.protocol != "" || j.human; err != nil || !rescored || !slices.Contains(options.Metrics, score.SigLIPScore) {
		return options, err
	}
	// That metric needs the images, which a run does not hold.
	if j.refs != "" {
		err = j.readReferences(ctx, options)
		if err == nil {
			options.Images = j.references.Files()
		}
	} else if run != nil {
		var data *dataset.Dataset
		if data, err = dataset.LoadContext(ctx, e.Data); err == nil {
			options.Images = data.Files()
		}
	}
	return options, err
}
