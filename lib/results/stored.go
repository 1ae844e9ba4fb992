package results

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/secret"
	"github.com/caplab/caplab/internal/run"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

const (
	evalsDir        = "evals"
	evaluationFile  = "eval.json"
	predictionsFile = "predictions.parquet"
	idsFile         = "ids.parquet"
	statisticsFile  = "statistics.parquet"
)

// A prediction is a row of predictions.parquet.
type prediction struct {
	Image        string   `parquet:"image"`
	Caption      string   `parquet:"caption"`
	References   []string `parquet:"references,list"`
	Objects      []string `parquet:"objects,list"`
	ObjectsKnown bool     `parquet:"objects_known"`
	Prompt       string   `parquet:"prompt,optional"`
}

// An annotationID is a row of ids.parquet, which is there if the annotations give images ids of their own.
type annotationID struct {
	Image string `parquet:"image"`
	ID    string `parquet:"id"`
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
	if fileio.Exists(filepath.Join(dir, evaluationFile)) {
		return nil
	}
	e.maskSecrets()
	rows := make([]prediction, len(e.Items))
	for i, item := range e.Items {
		rows[i] = prediction{item.ID, item.Caption, item.References, item.Objects, item.Objects != nil, item.Prompt}
	}
	if err := fileio.WriteParquet(filepath.Join(dir, predictionsFile), rows); err != nil {
		return err
	}
	if err := fileio.WriteParquet(filepath.Join(dir, statisticsFile), e.Statistics); err != nil {
		return err
	}
	if len(e.Samples) > 0 {
		if err := fileio.WriteParquet(filepath.Join(dir, samplesFile), e.Samples); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(e.Items, func(item score.Item) bool { return item.AnnotationID != "" }) {
		ids := make([]annotationID, len(e.Items))
		for i, item := range e.Items {
			ids[i] = annotationID{item.ID, item.AnnotationID}
		}
		if err := fileio.WriteParquet(filepath.Join(dir, idsFile), ids); err != nil {
			return err
		}
	}
	// A folder counts only once it has this file.
	return fileio.WriteJSON(filepath.Join(dir, evaluationFile), e)
}

// List returns a run's evaluations, the oldest first, without their items and statistics.
func List(runDir string) (all []*Evaluation, err error) {
	entries, err := os.ReadDir(filepath.Join(runDir, evalsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		if e, err := readSummary(runDir, entry.Name()); err == nil {
			e.Source.Migrate(runDir)
			all = append(all, e)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	slices.SortStableFunc(all, func(a, b *Evaluation) int { return a.Created.Compare(b.Created) })
	return all, nil
}

// Find returns the latest of a run's evaluations that wanted accepts, or nil.
// wanted sees each without its items and statistics.
func Find(runDir string, wanted func(*Evaluation) bool) (*Evaluation, error) {
	all, err := List(runDir)
	for _, e := range slices.Backward(all) {
		if wanted(e) {
			return e, e.readTables(filepath.Join(runDir, evalsDir, e.Key))
		}
	}
	return nil, err
}

func readSummary(runDir, key string) (*Evaluation, error) {
	e, err := fileio.ReadJSON[Evaluation](filepath.Join(runDir, evalsDir, key, evaluationFile))
	e.Key = key
	return &e, err
}

func read(runDir, key string) (*Evaluation, error) {
	e, err := readSummary(runDir, filepath.Base(key))
	if err != nil {
		return nil, err
	}
	return e, e.readTables(filepath.Join(runDir, evalsDir, e.Key))
}

func (e *Evaluation) readTables(dir string) error {
	rows, err := fileio.ReadParquet[prediction](filepath.Join(dir, predictionsFile))
	if err != nil {
		return err
	}
	for _, row := range rows {
		item := score.Item{ID: row.Image, Caption: row.Caption, References: row.References, Prompt: row.Prompt}
		if row.ObjectsKnown {
			item.Objects = append([]string{}, row.Objects...)
		}
		e.Items = append(e.Items, item)
	}
	ids, err := fileio.ReadParquet[annotationID](filepath.Join(dir, idsFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for i := range min(len(ids), len(e.Items)) {
		e.Items[i].AnnotationID = ids[i].ID
	}
	e.Statistics, err = fileio.ReadParquet[score.Statistic](filepath.Join(dir, statisticsFile))
	e.maskSecrets() // a stored file may hold them
	return err
}

// maskSecrets hides the passwords and tokens of images that are named by their addresses.
func (e *Evaluation) maskSecrets() {
	for i, item := range e.Items {
		if masked := secret.MaskAddresses(item.ID); masked != item.ID {
			e.Items[i].ID, e.PerImage[masked] = masked, e.PerImage[item.ID]
			delete(e.PerImage, item.ID)
		}
	}
	for i, s := range e.Statistics {
		e.Statistics[i].Image = secret.MaskAddresses(s.Image)
	}
}

// Settings returns the experiment that a run was trained from.
func Settings(r *track.Run) (experiment.Experiment, error) { return run.Settings(r) }
