package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// ImportOptions say what a file of predictions is of. Only Refs is needed.
type ImportOptions struct {
	// Refs is a data set's folder or captions file.
	Refs string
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

// importedConfig is what an imported run has of an experiment's settings.
type importedConfig struct {
	Imported struct {
		File string `json:"file"`
	} `json:"imported"`
	Data  experiment.Data  `json:"data"`
	Score experiment.Score `json:"score"`
}

// Import makes a run of captions that were made elsewhere, in any form that
// [score.ReadPredictions] reads. The run holds the captions and their references,
// and serves wherever a trained one does, but it has no model to caption with.
// Importing the same captions under the same name finds that run again.
func (l Lab) Import(ctx context.Context, path string, options ImportOptions) (*track.Run, error) {
	if options.Refs == "" {
		return nil, fmt.Errorf("%s needs references to be scored against", path)
	} else if !slices.Contains([]string{"", dataset.Train, dataset.Val, dataset.Test}, options.Split) {
		return nil, fmt.Errorf("split %q should be train, val or test", options.Split)
	}
	config := importedConfig{Data: experiment.Default().Data, Score: options.Score}
	config.Imported.File, config.Score.Protocol = filepath.Base(path), cmp.Or(options.Score.Protocol, string(score.COCO))
	config.Data.ImageField, config.Data.CaptionField = options.RefsImageField, options.RefsCaptionField
	scoring, err := l.ScoreOptions(config.Score)
	if err != nil {
		return nil, err
	}
	if config.Data.Dir, err = filepath.Abs(options.Refs); err != nil {
		return nil, err
	}
	log := l.newLogger()
	data, bySplit, err := readImported(ctx, path, options, log)
	if err != nil {
		return nil, err
	}
	config.Score.Splits = slices.Sorted(maps.Keys(bySplit))
	if scoring.Classes, scoring.Images = data.Classes(), data.Files(); !data.Drawn {
		scoring.Training = dataset.Captions(data.Split(dataset.Train))
	}

	spec := track.Spec{Name: cmp.Or(options.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))), Tags: options.Tags}
	evaluations, signatures := map[string]*results.Evaluation{}, map[string]string{}
	for split, items := range bySplit {
		if evaluations[split], err = results.Evaluate(ctx, items, scoring); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for _, warning := range evaluations[split].Warnings {
			log.say("warning: %s", warning)
		}
		signatures[split] = fmt.Sprint(evaluations[split].Signature, slices.Sorted(maps.Keys(evaluations[split].Scores)))
		for _, metric := range evaluations[split].Minimize {
			spec.Minimize = append(spec.Minimize, string(metric))
		}
	}
	if spec.Fingerprint, err = cache.Key(struct {
		Name, Data string
		Items      map[string][]score.Item
		Signatures map[string]string
	}{spec.Name, config.Data.Dir, bySplit, signatures}); err != nil {
		return nil, err
	}
	runs, _ := l.Store().List() // a damaged run is one that cannot be reused
	if i := slices.IndexFunc(runs, func(run *track.Run) bool { return run.Fingerprint == spec.Fingerprint && run.Status == track.Finished }); i >= 0 {
		log.say("run %s (%s) already holds these captions", runs[i].ID, runs[i].Name)
		if len(options.Tags) > 0 {
			err = runs[i].Tag(options.Tags...)
		}
		return runs[i], err
	}
	return track.Record(l.Store(), spec, config, func(w *track.Writer) error { return storeImported(w, config, evaluations) })
}

// readImported returns the predictions with their references, by split, in the data's order.
func readImported(ctx context.Context, path string, options ImportOptions, log *logger) (*dataset.Dataset, map[string][]score.Item, error) {
	predictions, err := score.ReadPredictions(path, options.ImageField, options.CaptionField)
	if err != nil {
		return nil, nil, err
	}
	data, err := dataset.References(ctx, options.Refs, options.RefsImageField, options.RefsCaptionField)
	if err != nil {
		return nil, nil, err
	}
	items, unmatched, err := score.Match(predictions, dataset.Items(data.Images), data.Aliases()...)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	byID, bySplit, splitOf := map[string]score.Item{}, map[string][]score.Item{}, map[string]string{}
	for _, item := range items {
		byID[item.ID] = item
	}
	var all []score.Item
	for _, image := range data.Images {
		splitOf[image.ID] = image.Split
		if item, ok := byID[image.ID]; ok {
			all, bySplit[image.Split] = append(all, item), append(bySplit[image.Split], item)
		}
	}
	switch only := splitOf[all[0].ID]; {
	case data.Drawn && len(bySplit) > 1: // the draw is caplab's, and the predictions knew nothing of it
		bySplit = map[string][]score.Item{cmp.Or(options.Split, dataset.Test): all}
	case data.Drawn || only == "" && len(bySplit) == 1:
		bySplit = map[string][]score.Item{cmp.Or(options.Split, only, dataset.Test): all}
	default:
		unmatched.Missing = slices.DeleteFunc(unmatched.Missing, func(id string) bool { return bySplit[splitOf[id]] == nil })
		maps.DeleteFunc(bySplit, func(split string, items []score.Item) bool {
			out := split == "" || options.Split != "" && split != options.Split
			if out {
				log.say("warning: %d predictions are of images in %s, and are left out", len(items), cmp.Or(split, "no split"))
			}
			return out
		})
	}
	for _, warning := range slices.Concat(data.Warnings, unmatched.Warnings()) {
		log.say("warning: %s", warning)
	}
	if len(bySplit) == 0 {
		return nil, nil, fmt.Errorf("%s has no %s images", path, options.Split)
	}
	return data, bySplit, nil
}

func storeImported(w *track.Writer, config importedConfig, evaluations map[string]*results.Evaluation) error {
	var details struct {
		Evaluations map[string]string `json:"evaluations"`
	}
	details.Evaluations = map[string]string{}
	for split, e := range evaluations {
		e.Source = results.Source{Run: w.ID(), Split: split}
		if err := e.Save(w.Dir()); err != nil {
			return err
		}
		details.Evaluations[split] = e.Key
		w.SetScores(split, e.Signature, byName(e.Scores))
	}
	encodedConfig, configErr := json.Marshal(config)
	encodedDetails, detailsErr := json.Marshal(details)
	w.Amend(encodedConfig, encodedDetails)
	return errors.Join(configErr, detailsErr)
}
