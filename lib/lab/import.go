package lab

import (
	"context"

	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

// ImportOptions say what a file of predictions is of. Only Refs is needed.
type ImportOptions struct {
	// Refs is a data set's folder or captions file.
	Refs string
	// Drafts is data.drafts for the references.
	Drafts string
	// Name defaults to the file's.
	Name string
	Tags []string
	// Split keeps only the images of that split or, if the data has none of its own, names theirs.
	Split string
	// Score has the protocol and the metrics; its splits are not used.
	Score experiment.Score
	// These name fields of the predictions and of the references, where several could be read.
	ImageField, CaptionField, RefsImageField, RefsCaptionField string
}

// Import makes a run of captions that were made elsewhere, in any form that
// [score.ReadPredictions] reads. The run holds the captions and their references,
// and serves wherever a trained one does, but it has no model to caption with.
// Importing the same captions under the same name finds that run again.
func (l Lab) Import(ctx context.Context, path string, options ImportOptions) (*track.Run, error) {
	judge := results.Judge{
		Refs: options.Refs, Drafts: options.Drafts, Split: options.Split, Score: options.Score, Options: l.ScoreOptions,
		ImageField: options.ImageField, CaptionField: options.CaptionField, RefsImageField: options.RefsImageField, RefsCaptionField: options.RefsCaptionField,
	}
	run, warnings, err := judge.Import(ctx, l.Store(), path, options.Name, options.Tags)
	for _, warning := range warnings {
		l.begin().log.Warn(warning)
	}
	return run, err
}
