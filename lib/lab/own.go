package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/train"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// amend changes a finished run's record and details on disk.
func amend(run *track.Run, change func(*track.Run, *details)) error {
	return run.Amend(func(record *track.Run) (err error) {
		var d details
		if err := json.Unmarshal(record.Details, &d); err != nil {
			return fmt.Errorf("run %s: %w", run.ID, err)
		}
		change(record, &d)
		record.Details, err = json.Marshal(d)
		return err
	})
}

// misread reports whether an evaluation is from before scoring could read its
// references, as the first release could not read Chinese.
func misread(e *results.Evaluation, protocol score.Protocol) bool {
	references := slices.Clone(e.Items)
	for i := range references {
		references[i].Caption = ""
	}
	reading := strings.Split(score.Reading(references, protocol), "+")
	return slices.ContainsFunc(reading, func(step string) bool { return !strings.Contains(e.Signature, step) })
}

// adopt makes an evaluation the run's own on its split. Unless it is to replace
// a misread one, it changes no score: it adds a split, or a metric that was absent.
func adopt(run *track.Run, evaluation *results.Evaluation, replace bool) error {
	split, scores := evaluation.Source.Split, byName(evaluation.Scores)
	return amend(run, func(record *track.Run, d *details) {
		all := maps.Clone(scores)
		if maps.Copy(all, record.Scores[split]); !maps.Equal(all, scores) && !replace {
			return
		}
		if d.Evaluations == nil {
			d.Evaluations = map[string]string{}
		}
		d.Evaluations[split], record.Scores[split], record.Signatures[split] = evaluation.Key, scores, evaluation.Signature
	})
}

// checkScored refuses a checkpoint with no checksum if it is not the file from
// which own came, an evaluation of these images. That one's key covers the file.
func checkScored(ctx context.Context, checkpoint train.Checkpoint, own *results.Evaluation, images []dataset.Image) error {
	renamed := !slices.EqualFunc(own.Items, images, func(item score.Item, image dataset.Image) bool { return item.ID == image.ID })
	if checkpoint.Verified || checkpoint.Step != own.Source.Step || renamed {
		return nil
	}
	for version := resultsVersion; version > 0; version-- {
		if key, err := decodingKey(ctx, version, checkpoint, own.Source.Search, images); err != nil || key == own.Source.Decoding {
			return err
		}
	}
	return fmt.Errorf("%s is damaged: it is not the file with which the run was scored; restore it from a copy, or train again", checkpoint.Path)
}

// checkBest is [checkScored] with whichever of the run's own evaluations the data allows.
func (s stored) checkBest(ctx context.Context, checkpoint train.Checkpoint, atHand *corpus) error {
	if checkpoint.Verified || len(s.details.Evaluations) == 0 {
		return nil
	}
	data, found := s.trainingData(ctx, atHand)
	if !found {
		return ctx.Err()
	}
	split := slices.Max(slices.Collect(maps.Keys(s.details.Evaluations)))
	own, err := results.Of(s.run, split)
	if err != nil {
		return err
	}
	return checkScored(ctx, checkpoint, own, data.Split(split))
}
