package results

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/cache"
	"github.com/caplab/caplab/internal/disk"
	"github.com/caplab/caplab/internal/durable"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

const (
	evalsDir        = "evals"
	evaluationFile  = "eval.json"
	predictionsFile = "predictions.parquet"
	statisticsFile  = "statistics.parquet"
)

// A prediction is a row of predictions.parquet.
type prediction struct {
	Image        string   `parquet:"image"`
	Caption      string   `parquet:"caption"`
	References   []string `parquet:"references,list"`
	Objects      []string `parquet:"objects,list"`
	ObjectsKnown bool     `parquet:"objects_known"`
}

// Save stores the evaluation in a run's folder, and sets its key.
func (e *Evaluation) Save(runDir string) error {
	// Scoring again once an absent metric can be had makes a new evaluation.
	key, err := cache.Key(struct {
		Source    Source
		Signature string
		Metrics   []score.Metric
	}{e.Source, e.Signature, slices.Sorted(maps.Keys(e.Scores))})
	if err != nil {
		return err
	}
	e.Key = e.Source.Split + "-" + key[:12]
	dir := filepath.Join(runDir, evalsDir, e.Key)
	if disk.Exists(filepath.Join(dir, evaluationFile)) {
		return nil
	}
	rows := make([]prediction, len(e.Items))
	for i, item := range e.Items {
		rows[i] = prediction{item.ID, item.Caption, item.References, item.Objects, item.Objects != nil}
	}
	if err := durable.WriteParquet(filepath.Join(dir, predictionsFile), rows); err != nil {
		return err
	}
	if err := durable.WriteParquet(filepath.Join(dir, statisticsFile), e.Statistics); err != nil {
		return err
	}
	if len(e.Samples) > 0 {
		if err := durable.WriteParquet(filepath.Join(dir, samplesFile), e.Samples); err != nil {
			return err
		}
	}
	// A folder counts only once it has this file.
	return durable.WriteJSON(filepath.Join(dir, evaluationFile), e)
}

// Find returns the latest of a run's evaluations that wanted accepts, or nil.
// wanted sees each without its items and statistics.
func Find(runDir string, wanted func(*Evaluation) bool) (*Evaluation, error) {
	entries, err := os.ReadDir(filepath.Join(runDir, evalsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var latest *Evaluation
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		e, err := durable.ReadJSON[Evaluation](filepath.Join(runDir, evalsDir, entry.Name(), evaluationFile))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		if e.Key = entry.Name(); wanted(&e) && (latest == nil || e.Created.After(latest.Created)) {
			latest = &e
		}
	}
	if latest == nil {
		return nil, nil
	}
	return latest, latest.readTables(filepath.Join(runDir, evalsDir, latest.Key))
}

func (e *Evaluation) readTables(dir string) error {
	rows, err := durable.ReadParquet[prediction](filepath.Join(dir, predictionsFile))
	if err != nil {
		return err
	}
	for _, row := range rows {
		item := score.Item{ID: row.Image, Caption: row.Caption, References: row.References}
		if row.ObjectsKnown {
			item.Objects = append([]string{}, row.Objects...)
		}
		e.Items = append(e.Items, item)
	}
	e.Statistics, err = durable.ReadParquet[score.Statistic](filepath.Join(dir, statisticsFile))
	return err
}

// Of returns the evaluation behind a run's scores on a split. For a split that
// training did not score, it is the latest that was made since.
func Of(run *track.Run, split string) (*Evaluation, error) {
	keys, err := evaluationKeys(run)
	if err != nil {
		return nil, err
	}
	key := keys[split]
	e, err := Find(run.Dir, func(e *Evaluation) bool { return e.Key == key || key == "" && e.Source.Split == split })
	if e == nil && err == nil {
		err = fmt.Errorf("run %s (%s) has no captions for the %s split; make them with: caplab eval %[1]s --split %[3]s", run.ID, run.Name, split)
	}
	return e, err
}

// Intervals returns the 95% interval of each of a run's scores, by split. It
// reads far less than [Of], and finds none for a run that made no captions.
func Intervals(run *track.Run) (map[string]map[string]score.Interval, error) {
	keys, err := evaluationKeys(run)
	intervals := map[string]map[string]score.Interval{}
	for split, key := range keys {
		stored, readErr := durable.ReadJSON[struct {
			Intervals map[string]score.Interval `json:"intervals"`
		}](filepath.Join(run.Dir, evalsDir, filepath.Base(key), evaluationFile))
		intervals[split], err = stored.Intervals, cmp.Or(err, readErr)
	}
	return intervals, err
}

// evaluationKeys names the evaluations behind a run's scores, by split.
func evaluationKeys(run *track.Run) (map[string]string, error) {
	var details struct {
		Evaluations map[string]string `json:"evaluations"`
	}
	if run.Details != nil {
		if err := json.Unmarshal(run.Details, &details); err != nil {
			return nil, fmt.Errorf("run %s: %w", run.ID, err)
		}
	}
	return details.Evaluations, nil
}

// Settings returns the experiment that a run was trained from.
func Settings(run *track.Run) (e experiment.Experiment, err error) {
	if run.Config != nil {
		err = json.Unmarshal(run.Config, &e)
	}
	if err != nil {
		return e, fmt.Errorf("run %s: %w", run.ID, err)
	}
	if e.Decoder == nil {
		return e, fmt.Errorf("run %s (%s) is not a captioning run", run.ID, run.Name)
	}
	return e, nil
}
