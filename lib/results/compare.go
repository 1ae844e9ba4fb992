package results

import (
	"fmt"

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
	Rows []Row `json:"rows"`
	// Settings are those on which the runs differ, with a value for each row.
	Settings []track.Difference `json:"settings"`
	Warnings []string           `json:"warnings,omitempty"`
	// Seeds is the same comparison with one row for runs that differ only in
	// their seed. It is nil if there are no such runs.
	Seeds *Comparison `json:"seeds,omitempty"`
}

// A Row is what a comparison shows of one entry.
type Row struct {
	Name      string                          `json:"name"`
	Run       string                          `json:"run,omitempty"`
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

// Row returns the entry with no differences.
func (e Entry) Row() Row {
	row := Row{
		Name: e.Name, Images: len(e.Evaluation.PerImage), Signature: e.Evaluation.Signature,
		Scores: e.Evaluation.Scores, Intervals: e.Evaluation.Intervals, Health: e.Evaluation.Health,
	}
	if e.Run != nil {
		row.Run = e.Run.ID
	}
	return row
}

// Compare works from the stored statistics of each image, and decodes nothing.
// Entries that were not scored alike, or share too few images to be tested,
// draw a warning.
func Compare(entries []Entry) Comparison {
	var c Comparison
	var runs []*track.Run
	for i, entry := range entries {
		row := entry.Row()
		if entry.Run != nil {
			runs = append(runs, entry.Run)
		}
		if i > 0 {
			var warnings []string
			if paired, err := score.Paired(&entries[0].Evaluation.Result, &entry.Evaluation.Result, score.Bootstrap{}); err == nil {
				row.Differences, warnings = paired.Differences, paired.Warnings
			} else {
				warnings = []string{err.Error()}
				if err := score.CheckComparable(c.Rows[0].Signature, row.Signature); err != nil {
					warnings = append(warnings, err.Error())
				}
			}
			for _, warning := range warnings {
				c.Warnings = append(c.Warnings, fmt.Sprintf("%s against %s: %s", entry.Name, entries[0].Name, warning))
			}
		}
		c.Rows = append(c.Rows, row)
	}
	c.Settings = []track.Difference{}
	for _, difference := range track.Differences(runs) {
		values := make([]string, len(entries))
		for i, entry := range entries {
			if entry.Run != nil {
				values[i], difference.Values = difference.Values[0], difference.Values[1:]
			}
		}
		c.Settings = append(c.Settings, track.Difference{Key: difference.Key, Values: values})
	}
	c.Seeds = c.bySeed(entries)
	return c
}
