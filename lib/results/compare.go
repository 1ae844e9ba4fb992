package results

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/caplab/caplab/internal/run"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// An Entry is one side of a comparison.
type Entry struct {
	Name string
	// Run is nil for captions that were made elsewhere.
	Run        *track.Run
	Evaluation *Evaluation
}

// A Comparison sets evaluations side by side, and tests each against the first.
type Comparison struct {
	// Split is that of all the rows, and is empty if it is not known or not the same.
	Split string `json:"split,omitempty"`
	Rows  []Row  `json:"rows"`
	// Settings are those on which the runs differ, with a value for each row.
	Settings []track.Difference `json:"settings"`
	Warnings []string           `json:"warnings,omitempty"`
	// Minimize names the metrics for which lower is better.
	Minimize []score.Metric `json:"minimize,omitempty"`
	// Seeds is the same comparison with one row for runs that are seeds of
	// each other. It is nil if there are no such runs.
	Seeds *Comparison `json:"seeds,omitempty"`

	first *Evaluation // on the images that were compared
}

// A Row is what a comparison shows of one entry.
type Row struct {
	Name  string `json:"name"`
	Run   string `json:"run,omitempty"`
	Split string `json:"split,omitempty"`
	// TrainedOn counts the images that were left out, since the model had learned from them.
	TrainedOn int                             `json:"trained_on,omitempty"`
	Images    int                             `json:"images"`
	Signature string                          `json:"signature"`
	Scores    map[score.Metric]float64        `json:"scores"`
	Intervals map[score.Metric]score.Interval `json:"intervals"`
	Health    score.Health                    `json:"health"`
	// Differences are from the first row, by a paired test on the images that both have.
	Differences map[score.Metric]score.Difference `json:"differences,omitempty"`
	// Runs and Deviations are set for a row that stands for several seeds. Its
	// scores and health are their means, and it has no intervals. A difference
	// from or to such a row is tested over the seeds, by Welch's t-test.
	Runs       []string                 `json:"runs,omitempty"`
	Deviations map[score.Metric]float64 `json:"deviations,omitempty"`
}

// MetricsOf returns those that any of the rows has, in their usual order.
func MetricsOf(rows []Row) (present []score.Metric) {
	for _, row := range rows {
		present = slices.AppendSeq(present, maps.Keys(row.Scores))
	}
	return slices.DeleteFunc(score.Metrics(present...), func(m score.Metric) bool { return !slices.Contains(present, m) })
}

// Row returns the entry with no differences.
func (e Entry) Row() Row {
	row := Row{
		Name: e.Name, Split: e.Evaluation.Source.Split, TrainedOn: e.Evaluation.Source.TrainedOn,
		Images: len(e.Evaluation.PerImage), Signature: e.Evaluation.Signature,
		Scores: e.Evaluation.Scores, Intervals: e.Evaluation.Intervals, Health: e.Evaluation.Health,
	}
	if e.Run != nil {
		row.Run = e.Run.ID
	}
	return row
}

// unseenOverrides says how the entry's evaluation differs from its run's own, in
// ways that the run's settings cannot show.
func (e Entry) unseenOverrides() string {
	source := e.Evaluation.Source
	if e.Run == nil || source.Run == "" {
		return ""
	}
	var all []string
	if best := recordOf(e.Run).BestEpoch; best > 0 && source.Epoch != best {
		all = append(all, fmt.Sprint("epoch ", source.Epoch))
	}
	if source.Data != "" {
		all = append(all, "on "+source.Data)
	}
	for _, override := range source.Overrides {
		if key, _, _ := strings.Cut(override, "="); key == "precision" || key == "encoder.name" {
			all = append(all, override)
		}
	}
	return strings.Join(all, ", ")
}

// asEvaluated returns the entry with a copy of its run whose settings are those of its evaluation.
func (e Entry) asEvaluated() Entry {
	if e.Run == nil || reflect.ValueOf(e.Evaluation.Source.Search).IsZero() {
		return e
	}
	if settings, err := Settings(e.Run); err == nil {
		run := *e.Run
		if run.Config, err = json.Marshal(e.Evaluation.Source.Apply(settings)); err == nil {
			e.Run = &run
		}
	}
	return e
}

// Compare decodes nothing. Where the entries cover different images, it scores
// them afresh on those that they share. Entries that were not scored alike, or
// share too few images to be tested, draw a warning.
func Compare(entries []Entry) Comparison {
	entries, comparable, warnings := onSharedImages(entries)
	c := Comparison{Warnings: warnings}
	tests := testAgainstFirst(entries, comparable)
	for i, entry := range entries {
		row := entry.Row()
		for _, caveat := range entry.Evaluation.Caveats() {
			c.Warnings = append(c.Warnings, entry.Name+": "+caveat)
		}
		c.Minimize = slices.Compact(slices.Sorted(slices.Values(append(c.Minimize, entry.Evaluation.Minimize...))))
		if i == 0 {
			c.Split, c.first = row.Split, entry.Evaluation
		} else if paired := tests[i]; paired != nil {
			row.Differences = paired.Differences
			for _, warning := range paired.Warnings {
				c.Warnings = append(c.Warnings, fmt.Sprintf("%s against %s: %s", entry.Name, entries[0].Name, Remedied(warning, row.Split, entries[0].Run, entry.Run)))
			}
		}
		if row.Split != c.Split {
			c.Split = ""
		}
		c.Rows, entries[i] = append(c.Rows, row), entry.asEvaluated()
	}
	c.Settings = differences(entries)
	c.Seeds = c.bySeed(entries)
	return c
}

// Remedied fills in the command with which a warning of [score.CheckComparable] ends. A run may be nil.
func Remedied(warning, split string, runs ...*track.Run) string {
	var ids []string
	for _, r := range runs {
		if r == nil {
			return warning
		}
		ids = append(ids, r.ID)
	}
	return strings.NewReplacer("RUNS", strings.Join(ids, " "), "SPLIT", split).Replace(warning)
}

// testAgainstFirst has nil for the first entry, and for any that is not comparable.
func testAgainstFirst(entries []Entry, comparable []bool) []*score.Comparison {
	if len(entries) == 0 {
		return nil
	}
	tests, first := make([]*score.Comparison, len(entries)), score.NewBaseline(&entries[0].Evaluation.Result, score.Bootstrap{})
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 1; i < len(entries); i++ {
		if comparable[i] {
			group.Go(func() (err error) {
				if tests[i], err = first.Test(&entries[i].Evaluation.Result); err != nil {
					tests[i] = &score.Comparison{Warnings: []string{err.Error()}}
				}
				return nil
			})
		}
	}
	_ = group.Wait() // a test that fails is a warning
	return tests
}

// Entries returns the runs' own evaluations of a split, under their names, for [Compare].
func Entries(runs []*track.Run, split string) ([]Entry, error) {
	entries := make([]Entry, len(runs))
	for i, name := range track.Labels(runs) {
		evaluation, err := Of(runs[i], split)
		if err != nil {
			return nil, err
		}
		entries[i] = Entry{name, runs[i], evaluation}
	}
	return entries, nil
}

// differences lists the settings on which the entries' runs differ, and then
// what differs without a setting to show it.
func differences(entries []Entry) []track.Difference {
	var runs []*track.Run
	var places []int
	for i, entry := range entries {
		if entry.Run != nil && !run.IsImported(entry.Run) {
			runs, places = append(runs, entry.Run), append(places, i)
		}
	}
	all, edited := settingsInUse(runs), codeWasEdited(runs)
	for _, unseen := range []struct {
		key string
		of  func(Entry) string
	}{
		{"data's content", func(e Entry) string { return fmt.Sprintf("%.8s", e.Run.DataFingerprint) }},
		{"decoder's code", func(e Entry) string {
			if !edited {
				return ""
			}
			return fmt.Sprintf("%.8s", recordOf(e.Run).Code)
		}},
		{"evaluation", Entry.unseenOverrides},
	} {
		var values []string
		for _, i := range places {
			values = append(values, unseen.of(entries[i]))
		}
		if len(slices.Compact(slices.Clone(values))) > 1 {
			all = append(all, track.Difference{Key: unseen.key, Values: values})
		}
	}
	spread := make([]track.Difference, len(all))
	for k, difference := range all {
		spread[k] = track.Difference{Key: difference.Key, Values: make([]string, len(entries))}
		for n, i := range places {
			spread[k].Values[i] = difference.Values[n]
		}
	}
	return spread
}

// AddHuman adds a row for the references, scored against each other on the
// first row's images. People are judged on one reference fewer, so it is not tested.
func (c *Comparison) AddHuman(ctx context.Context, options score.Options) error {
	human, err := c.first.Human(ctx, options)
	if err != nil {
		return err
	}
	for table := c; table != nil; table = table.Seeds {
		table.Rows = append(table.Rows, Entry{Name: "human", Evaluation: human}.Row())
		for i := range table.Settings {
			table.Settings[i].Values = append(table.Settings[i].Values, "")
		}
	}
	return nil
}

// settingsInUse is [track.Differences], less the settings of training in which only a baseline differs, since that was not trained.
func settingsInUse(runs []*track.Run) []track.Difference {
	all, trained := track.Differences(runs), slices.DeleteFunc(slices.Clone(runs), IsBaseline)
	if len(trained) == len(runs) {
		return all
	}
	amongTrained := track.Differences(trained)
	return slices.DeleteFunc(all, func(d track.Difference) bool {
		section, _, _ := strings.Cut(d.Key, ".")
		return slices.Contains([]string{"train", "lora", "seed"}, section) && d.Key != "train.epochs" &&
			!slices.ContainsFunc(amongTrained, func(other track.Difference) bool { return other.Key == d.Key })
	})
}

// codeWasEdited reports whether two of the runs have different decoders, though all that shapes one is the same. Its digest also follows its options and its sizes.
func codeWasEdited(runs []*track.Run) bool {
	codes := map[string]string{}
	for _, r := range runs {
		record := recordOf(r)
		options, _ := json.Marshal(record.Settings.Decoder) // they were just decoded
		shape := fmt.Sprint(string(options), record.Features, record.Settings.Data.MaxWords, record.Settings.Data.MinCount, r.DataFingerprint)
		if code, seen := codes[shape]; seen && code != record.Code {
			return true
		}
		codes[shape] = record.Code
	}
	return false
}
