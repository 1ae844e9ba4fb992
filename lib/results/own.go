package results

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/run"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// Of returns a run's own evaluation of a split: the one on its own data, with
// its best checkpoint and its own search and scoring, whenever that was made.
func Of(r *track.Run, split string) (*Evaluation, error) {
	record, err := run.Read(r)
	if err == nil && record.Evaluations[split] == "" && !record.Picked { // it may have been made since r was read
		if fresh, readErr := track.ReadRun(r.Dir); readErr == nil {
			record, err = run.Read(fresh)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case record.Evaluations[split] == "" && record.Picked:
		return nil, fmt.Errorf("%s is not an evaluation of the %s split", r.Name, split)
	case record.Evaluations[split] == "":
		return nil, fmt.Errorf("run %s (%s) has no captions of its own for the %s split; make them with: %s", r.ID, r.Name, split,
			advice.For("caplab eval "+r.ID+" --split "+split, fmt.Sprintf("lab.Lab{}.Evaluate(ctx, run, %q, lab.Options{})", split)))
	}
	return read(r.Dir, record.Evaluations[split])
}

// Intervals returns the 95% interval of each of a run's scores, by split. It
// reads far less than [Of], and finds none for a run that made no captions.
func Intervals(r *track.Run) (map[string]map[string]score.Interval, error) {
	record, err := run.Read(r)
	intervals := map[string]map[string]score.Interval{}
	for split, key := range record.Evaluations {
		stored, readErr := fileio.ReadJSON[struct {
			Intervals map[string]score.Interval `json:"intervals"`
		}](filepath.Join(r.Dir, evalsDir, filepath.Base(key), evaluationFile))
		if intervals[split] = stored.Intervals; err == nil {
			err = readErr
		}
	}
	return intervals, err
}

// Pick returns a copy of a run that shows another of its evaluations as if that
// were its only one, and whose name says so. key is the start of its key.
func Pick(r *track.Run, key string) (*track.Run, error) {
	all, err := List(r.Dir)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(e *Evaluation) bool { return !strings.HasPrefix(e.Key, key) })
	if len(all) != 1 {
		return nil, fmt.Errorf("%q starts the keys of %d evaluations of run %s, and must start one; %s lists them", key, len(all), r.ID,
			advice.For("caplab runs show "+r.ID, "results.List"))
	}
	e, picked, split := all[0], *r, all[0].Source.Split
	record, err := run.Read(r)
	if err != nil {
		return nil, err
	}
	record.Settings, record.Evaluations, record.Picked = e.Source.Apply(record.Settings), map[string]string{split: e.Key}, true
	record.Settings.Data.Dir = cmp.Or(e.Source.Data, record.Settings.Data.Dir)
	picked.Name = r.Name + "@" + e.Key
	picked.Scores, picked.Signatures = map[string]map[string]float64{split: e.ScoresByName()}, map[string]string{split: e.Signature}
	picked.Config, picked.Details, err = record.Encode()
	return &picked, err
}

// IsOwn reports whether an evaluation is the one behind the run's scores on its split.
func IsOwn(r *track.Run, e *Evaluation) bool { return recordOf(r).Evaluations[e.Source.Split] == e.Key }

// IsBaseline reports whether a run has scored a model as it is, and so holds no weights.
func IsBaseline(r *track.Run) bool { return recordOf(r).Baseline }

// DraftsOf counts the drafts that a run was trained or scored on, by the model that wrote them.
func DraftsOf(r *track.Run) map[string]int { return recordOf(r).Drafts }

// recordOf is for what a run need not have: another program's details may be anything.
func recordOf(r *track.Run) run.Record {
	record, _ := run.Read(r)
	return record
}
