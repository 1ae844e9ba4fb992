// Package captionview turns captioning runs into what their views draw, as package
// runview does for any runs.
package captionview

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/caplab/caplab/internal/view/runview"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// A Set is the evaluations of runs that share images with the same references.
// Only those images can be set side by side.
type Set struct {
	Split  string   `json:"split"`
	Runs   []string `json:"runs"`
	Images int      `json:"images"`

	entries []results.Entry
	shared  []score.Item // as the first entry has them
}

// Sets is the data of a view that shows one set at a time.
type Sets[T any] struct {
	Sets     []T      `json:"sets"`
	Warnings []string `json:"warnings,omitempty"`
}

// ReadSets reads the runs' evaluations on a split. A run without one hides no
// other: ReadSets returns the rest, with an error that names it.
func ReadSets(runs []*track.Run, split string) (sets []Set, err error) {
	identities := runview.Identify(runs)
	for _, run := range runs {
		e, readErr := results.Of(run, split)
		if readErr != nil {
			err = errors.Join(err, readErr)
			continue
		}
		at := slices.IndexFunc(sets, func(s Set) bool { return len(results.Shared(s.shared, e.Items)) >= min(len(s.shared), 2) })
		if at < 0 {
			at, sets = len(sets), append(sets, Set{Split: split, shared: e.Items})
		}
		sets[at].shared = results.Shared(sets[at].shared, e.Items)
		sets[at].Images = len(sets[at].shared)
		sets[at].Runs = append(sets[at].Runs, run.ID)
		sets[at].entries = append(sets[at].entries, results.Entry{Name: identities[run.ID].Label, Run: run, Evaluation: e})
	}
	return sets, err
}

// ReadSet is [ReadSets] for runs that must all be in one.
func ReadSet(runs []*track.Run, split string) (Set, error) {
	sets, err := ReadSets(runs, split)
	if err != nil {
		return Set{}, err
	} else if len(sets) > 1 {
		return Set{}, fmt.Errorf("%s and %s share no %s images with the same references", sets[0].entries[0].Name, sets[1].entries[0].Name, split)
	}
	return sets[0], nil
}

// itemsOf returns an entry's own items for the shared images.
func (s Set) itemsOf(entry results.Entry) []score.Item {
	own, items := map[string]score.Item{}, make([]score.Item, len(s.shared))
	for _, item := range entry.Evaluation.Items {
		own[item.ID] = item
	}
	for i, item := range s.shared {
		items[i] = own[item.ID]
	}
	return items
}

// Captioned returns the runs that made captions, and scored them on any of the splits.
func Captioned(runs []*track.Run, splits ...string) []*track.Run {
	return slices.DeleteFunc(slices.Clone(runs), func(run *track.Run) bool {
		_, err := results.Settings(run)
		return err != nil || !slices.ContainsFunc(splits, func(split string) bool { return run.Scores[split] != nil })
	})
}

// Headlines are the scores that captioning runs are ranked by. The nltk protocol lacks the first.
var Headlines = []string{string(score.CIDEr), string(score.BLEU4)}

// AddIntervals gives a described run the intervals of its scores.
func AddIntervals(described *runview.Run, run *track.Run) error {
	if len(Captioned([]*track.Run{run}, dataset.Val, dataset.Test)) == 0 {
		return nil
	}
	stored, err := results.Intervals(run)
	described.Intervals = map[string]map[string]runview.Interval{}
	for split, intervals := range stored {
		described.Intervals[split] = map[string]runview.Interval{}
		for name, interval := range intervals {
			described.Intervals[split][name] = runview.Interval(interval)
		}
	}
	return err
}

// A Comparison is a set's comparison.
type Comparison struct {
	Set
	Metrics    []score.Metric     `json:"metrics"`
	Comparison results.Comparison `json:"comparison"`
}

// Compare tests each of the set's runs against the first.
func (s Set) Compare() Comparison {
	c := results.Compare(s.entries)
	return Comparison{Set: s, Metrics: results.MetricsOf(c.Rows), Comparison: c}
}

// metric returns the score that best tells one image's captions apart, of those that all the runs have.
func (s Set) metric() score.Metric {
	var shared []score.Metric
	for _, metric := range append([]score.Metric{score.CIDEr, score.METEOR, score.ROUGEL}, score.Metrics()...) {
		if !slices.ContainsFunc(s.entries, func(e results.Entry) bool { _, has := e.Evaluation.Scores[metric]; return !has }) {
			shared = append(shared, metric)
		}
	}
	return cmp.Or(cmp.Or(shared...), score.CIDEr)
}
