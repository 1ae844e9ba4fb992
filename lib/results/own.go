package results

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// details is what this package reads of [track.Run.Details].
type details struct {
	BestEpoch int `json:"best_epoch"`
	// Code is a digest of a user's own decoder.
	Code   string         `json:"code"`
	Drafts map[string]int `json:"drafts"`
	// Evaluations has the key of the run's own for each split, unless it was Picked.
	Evaluations map[string]string `json:"evaluations"`
	Picked      bool              `json:"picked"`
}

func detailsOf(run *track.Run) (d details, err error) {
	if run.Details != nil {
		if err := json.Unmarshal(run.Details, &d); err != nil {
			return d, fmt.Errorf("run %s: %w", run.ID, err)
		}
	}
	return d, nil
}

// DraftsOf counts the drafts that a run was trained or scored on, by the model that wrote them.
func DraftsOf(run *track.Run) map[string]int {
	d, _ := detailsOf(run) // another program's details have none
	return d.Drafts
}

// evaluationKeys names the evaluations behind a run's scores, by split.
func evaluationKeys(run *track.Run) (map[string]string, error) {
	d, err := detailsOf(run)
	return d.Evaluations, err
}

// Of returns a run's own evaluation of a split: the one on its own data, with
// its best checkpoint and its own search and scoring, whenever that was made.
func Of(run *track.Run, split string) (*Evaluation, error) {
	d, err := detailsOf(run)
	if err == nil && d.Evaluations[split] == "" && !d.Picked { // it may have been made since run was read
		if fresh, readErr := track.ReadRun(run.Dir); readErr == nil {
			d, err = detailsOf(fresh)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case d.Evaluations[split] == "" && d.Picked:
		return nil, fmt.Errorf("%s is not an evaluation of the %s split", run.Name, split)
	case d.Evaluations[split] == "":
		return nil, fmt.Errorf("run %s (%s) has no captions of its own for the %s split; make them with: %s", run.ID, run.Name, split,
			advice.For("caplab eval "+run.ID+" --split "+split, fmt.Sprintf("lab.Lab{}.Evaluate(ctx, run, %q, lab.Options{})", split)))
	}
	return read(run.Dir, d.Evaluations[split])
}

// Intervals returns the 95% interval of each of a run's scores, by split. It
// reads far less than [Of], and finds none for a run that made no captions.
func Intervals(run *track.Run) (map[string]map[string]score.Interval, error) {
	keys, err := evaluationKeys(run)
	intervals := map[string]map[string]score.Interval{}
	for split, key := range keys {
		stored, readErr := fileio.ReadJSON[struct {
			Intervals map[string]score.Interval `json:"intervals"`
		}](filepath.Join(run.Dir, evalsDir, filepath.Base(key), evaluationFile))
		if intervals[split] = stored.Intervals; err == nil {
			err = readErr
		}
	}
	return intervals, err
}

// Departures says in what an evaluation differs from one that would be the
// run's own, such as "search.beam=1". It is empty if there is nothing.
func Departures(run *track.Run, source Source) (departures []string, err error) {
	own, err := Settings(run)
	if err != nil {
		return nil, err
	}
	d, err := detailsOf(run)
	if err != nil {
		return nil, err
	}
	if source.Data != "" {
		departures = append(departures, "the images or references in "+source.Data)
	}
	if source.Epoch != d.BestEpoch || run.Status != track.Finished {
		departures = append(departures, fmt.Sprint("the checkpoint of epoch ", source.Epoch))
	}
	pair := make([]*track.Run, 2)
	for i, settings := range []experiment.Experiment{own, source.apply(own)} {
		metrics, _ := settings.Score.Selected() // so that two spellings of one set are equal; a stored set was valid
		settings.Score.Metrics = nil
		for _, metric := range metrics {
			settings.Score.Metrics = append(settings.Score.Metrics, string(metric))
		}
		pair[i] = new(track.Run)
		if pair[i].Config, err = json.Marshal(settings); err != nil {
			return nil, err
		}
	}
	for _, difference := range track.Differences(pair) {
		if difference.Key == "score.metrics" {
			difference.Values[1] = strings.Join(source.Score.Metrics, ",")
		}
		departures = append(departures, difference.Key+"="+difference.Values[1])
	}
	return departures, nil
}

// apply returns settings with the search and scoring that the evaluation had.
func (s Source) apply(settings experiment.Experiment) experiment.Experiment {
	settings.Search = s.Search
	if s.Prompt != nil {
		settings.Model.Prompt = *s.Prompt
	}
	if s.Score != nil {
		settings.Score.Protocol, settings.Score.Metrics = s.Score.Protocol, s.Score.Metrics
	}
	return settings
}

// Pick returns a copy of a run that shows another of its evaluations as if that
// were its only one, and whose name says so. key is the start of its key.
func Pick(run *track.Run, key string) (*track.Run, error) {
	all, err := List(run.Dir)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(e *Evaluation) bool { return !strings.HasPrefix(e.Key, key) })
	if len(all) != 1 {
		return nil, fmt.Errorf("%q starts the keys of %d evaluations of run %s, and must start one; %s lists them", key, len(all), run.ID,
			advice.For("caplab runs show "+run.ID, "results.List"))
	}
	e, picked := all[0], *run
	settings, err := Settings(run)
	if err != nil {
		return nil, err
	}
	if settings = e.Source.apply(settings); e.Source.Data != "" {
		settings.Data.Dir = e.Source.Data
	}
	if picked.Config, err = json.Marshal(settings); err != nil {
		return nil, err
	}
	var d map[string]json.RawMessage
	if err := json.Unmarshal(run.Details, &d); err != nil {
		return nil, fmt.Errorf("run %s: %w", run.ID, err)
	}
	split, scores := e.Source.Split, map[string]float64{}
	for metric, value := range e.Scores {
		scores[string(metric)] = value
	}
	d["evaluations"], d["picked"] = json.RawMessage(asJSON(map[string]string{split: e.Key})), json.RawMessage("true")
	picked.Name, picked.Details = run.Name+"@"+e.Key, json.RawMessage(asJSON(d))
	picked.Scores, picked.Signatures = map[string]map[string]float64{split: scores}, map[string]string{split: e.Signature}
	return &picked, nil
}

// IsOwn reports whether an evaluation is the one behind the run's scores on its split.
func IsOwn(run *track.Run, e *Evaluation) bool {
	d, err := detailsOf(run)
	return err == nil && d.Evaluations[e.Source.Split] == e.Key
}
