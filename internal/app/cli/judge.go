package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
)

// referenceFlags are those of every command that matches predictions to references.
func referenceFlags(cmd *cobra.Command, j *results.Judge) {
	flags := cmd.Flags()
	flags.StringVar(&j.Refs, "refs", "", "the references: a data set's `folder or file` (a run has its own); for siglip_score, a folder of images will do")
	flags.StringVar(&j.ImageField, "image-field", "", "the `field` of the predictions that names the image")
	flags.StringVar(&j.CaptionField, "caption-field", "", "the `field` of the predictions that holds the caption")
	flags.StringVar(&j.RefsImageField, "refs-image-field", "", "the `field` of the references that names the image")
	flags.StringVar(&j.RefsCaptionField, "refs-caption-field", "", "the `fields` of the references that hold the captions")
	flags.StringVar(&j.Score.Protocol, "protocol", "", "coco, nltk or spaces (default coco, or a run's own)")
	flags.StringSliceVar(&j.Score.Metrics, "metrics", nil, "a `list` of metrics, quick (no downloads) or full (with BERTScore)")
	flags.Func("set", "`data.drafts=use` lets a model's drafts be references", func(assignment string) error {
		key, value, _ := strings.Cut(assignment, "=")
		if j.Drafts = value; strings.TrimSpace(key) != "data.drafts" {
			return errors.New("only data.drafts can be set here")
		}
		return nil
	})
}

// newJudge adds the flags of score and compare.
func (a *app) newJudge(cmd *cobra.Command) *results.Judge {
	j := &results.Judge{Options: func(s experiment.Score) (score.Options, error) { return a.lab.ScoreOptions(s) }}
	referenceFlags(cmd, j)
	cmd.Flags().StringVar(&j.Split, "split", "", "train, val or test (default test, or val if a run has no test scores or a file's images are of val)")
	cmd.Flags().BoolVar(&j.Human, "human", false, "also score the references against each other, leaving one out")
	return j
}
