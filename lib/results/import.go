package results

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
	"github.com/caplab/caplab/internal/run"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// importedConfig is what an imported run has of an experiment's settings.
type importedConfig struct {
	Imported struct {
		File string `json:"file"`
	} `json:"imported"`
	Data  experiment.Data  `json:"data"`
	Score experiment.Score `json:"score"`
}

// Import makes a run of a file of predictions, or finds the one that holds them under
// that name. An empty name means the file's. It also returns what to warn of.
func (j *Judge) Import(ctx context.Context, store track.Store, path, name string, tags []string) (run *track.Run, warnings []string, err error) {
	if err := dataset.CheckSplit(j.Split); err != nil {
		return nil, nil, err
	}
	m, options, err := j.matchFile(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	bySplit, warnings := m.divide(j.Split)
	if warnings = slices.Concat(j.references.warnings(), m.warnings(), warnings); len(bySplit) == 0 {
		return nil, warnings, fmt.Errorf("%s has no %s images", path, j.Split)
	}
	config := importedConfig{Data: experiment.Default().Data, Score: j.Score}
	config.Imported.File, config.Score.Protocol, config.Score.Splits = filepath.Base(path), string(options.Protocol), slices.Sorted(maps.Keys(bySplit))
	config.Data.ImageField, config.Data.CaptionField, config.Data.Drafts = j.RefsImageField, j.RefsCaptionField, j.Drafts
	if config.Data.Dir, err = filepath.Abs(j.Refs); err != nil {
		return nil, warnings, err
	}

	spec := track.Spec{Name: cmp.Or(name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))), Tags: tags}
	evaluations, signatures := map[string]*Evaluation{}, map[string]string{}
	for split, items := range bySplit {
		part := matched{references: m.references, items: items, trainedOn: m.trainedOn}
		if !m.Drawn {
			part.trainedOn = m.bySplit(m.trainedOn)[split]
		}
		s, err := part.evaluate(ctx, options)
		if err != nil {
			return nil, warnings, fmt.Errorf("%s: %w", path, err)
		}
		evaluations[split], warnings = s.Evaluation, append(warnings, s.Warnings...)
		signatures[split] = fmt.Sprint(s.Signature, slices.Sorted(maps.Keys(s.Scores)))
		for _, metric := range s.Minimize {
			spec.Minimize = append(spec.Minimize, string(metric))
		}
	}
	if spec.Fingerprint, err = cache.Key(struct {
		Name, Data string
		Items      map[string][]score.Item
		Signatures map[string]string
	}{spec.Name, config.Data.Dir, bySplit, signatures}); err != nil {
		return nil, warnings, err
	}
	runs, _ := store.List() // a damaged run is one that cannot be reused
	for _, run := range runs {
		if run.Fingerprint == spec.Fingerprint && run.Status == track.Finished {
			if len(tags) > 0 {
				err = run.Tag(tags...)
			}
			return run, append(warnings, fmt.Sprintf("run %s (%s) already holds these captions", run.ID, run.Name)), err
		}
	}
	run, err = track.Record(store, spec, config, func(w *track.Writer) error { return storeImported(w, config, evaluations) })
	return run, warnings, err
}

// divide returns the items by split, in the data's order. wanted keeps only one split, or names theirs if the data has none.
func (m matched) divide(wanted string) (bySplit map[string][]score.Item, warnings []string) {
	byID := map[string]score.Item{}
	for _, item := range m.items {
		byID[item.ID] = item
	}
	var all []score.Item
	var only string
	bySplit = map[string][]score.Item{}
	for _, image := range m.Images {
		if item, ok := byID[image.ID]; ok {
			all, bySplit[image.Split], only = append(all, item), append(bySplit[image.Split], item), image.Split
		}
	}
	// A draw of caplab's says nothing of predictions that span its splits, nor that a model has learned from them.
	if m.Drawn && (len(bySplit) > 1 || only == dataset.Train && m.trainedOn != nil) {
		only = ""
	}
	if m.Drawn || len(bySplit) == 1 && only == "" {
		return map[string][]score.Item{cmp.Or(wanted, only, dataset.Test): all}, nil
	}
	for _, split := range slices.Sorted(maps.Keys(bySplit)) {
		if split == "" || wanted != "" && split != wanted {
			warnings = append(warnings, fmt.Sprintf("%d predictions are of images in %s, and are left out", len(bySplit[split]), cmp.Or(split, "no split")))
			delete(bySplit, split)
		}
	}
	return bySplit, warnings
}

func storeImported(w *track.Writer, config importedConfig, evaluations map[string]*Evaluation) error {
	record := run.Record{Evaluations: map[string]string{}}
	for split, e := range evaluations {
		e.Source.Run, e.Source.Split = w.ID(), split
		if err := e.Save(w.Dir()); err != nil {
			return err
		}
		record.Evaluations[split] = e.Key
		w.SetScores(split, e.Signature, e.ScoresByName())
	}
	encodedConfig, configErr := json.Marshal(config)
	encodedDetails, detailsErr := json.Marshal(record)
	w.Amend(encodedConfig, encodedDetails)
	return errors.Join(configErr, detailsErr)
}
