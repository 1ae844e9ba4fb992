package lab

import (
	"context"
	"fmt"

	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// An epochCaption is a row of the table "captions".
type epochCaption struct {
	Epoch   int    `parquet:"epoch"`
	Image   string `parquet:"image"`
	Caption string `parquet:"caption"`
}

// fit trains the model, and after each epoch keeps and scores its captions of the validation split.
func fit(ctx context.Context, p plan, job train.Job, writer *track.Writer) error {
	// Validation is greedy and under one protocol whatever the search and score
	// settings are, since those must not change which checkpoint is the best.
	greedy, err := p.model.searcher(experiment.Search{Beam: 1}, writer.Dir())
	if err != nil {
		return err
	}
	defer greedy.Close()
	items := dataset.Items(p.data.Split(dataset.Val))
	job.Run = writer
	job.Validate = func(ctx context.Context, epoch int) (map[string]float64, error) {
		captions, err := p.model.caption(ctx, greedy, job.Val.Rows, nil)
		if err != nil {
			return nil, err
		}
		table := make([]epochCaption, len(items))
		for i, caption := range captions {
			items[i].Caption, table[i] = caption, epochCaption{epoch, items[i].ID, caption}
		}
		result, err := score.Score(ctx, items, score.Options{Metrics: validationMetrics(), Classes: p.data.Classes()})
		if err != nil {
			return nil, err
		}
		for _, name := range []string{p.settings.Train.BestBy, p.settings.Train.StopBy} {
			if reason := result.Absent[score.Metric(name)]; reason != "" {
				return nil, fmt.Errorf("%s cannot judge epoch %d: %s", name, epoch, reason)
			}
		}
		return byName(result.Scores), track.WriteTable(writer, "captions", epoch, table)
	}
	return train.Fit(ctx, job)
}
