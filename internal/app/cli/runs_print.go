package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// headlines are the scores that a line for each run has room for.
var headlines = []score.Metric{score.BLEU4, score.CIDEr, score.ObjectF1}

// printRuns puts validation scores first, since a list is for choosing among runs.
func (a *app) printRuns(runs []*track.Run) error {
	if len(runs) == 0 {
		return nil
	}
	a.warnIfUnlike(runs)
	rows := [][]string{{"id", "name", "status", "started", "device", "time"}}
	for _, run := range runs {
		rows = append(rows, []string{run.ID, run.Name, string(run.Status), run.Created.Local().Format("2006-01-02 15:04"), devices(run), elapsed(run)})
	}
	addScores(rows, runs)
	addColumn(rows, runs, "test cider", func(run *track.Run) string { return captionview.ScoreCell(run.Scores["test"], string(score.CIDEr)) })
	addColumn(rows, runs, "tags", func(run *track.Run) string { return strings.Join(run.Tags, ", ") })
	return a.table(rows)
}

func addScores(rows [][]string, runs []*track.Run) {
	for _, metric := range headlines {
		addColumn(rows, runs, "val "+string(metric), func(run *track.Run) string { return captionview.ScoreCell(run.Scores["val"], string(metric)) })
	}
}

// addColumn extends a header and a row for each run, unless every cell would be empty.
func addColumn(rows [][]string, runs []*track.Run, title string, cell func(*track.Run) string) {
	if slices.ContainsFunc(runs, func(run *track.Run) bool { return cell(run) != "" }) {
		rows[0] = append(rows[0], title)
		for i, run := range runs {
			rows[i+1] = append(rows[i+1], cell(run))
		}
	}
}

// warnIfUnlike names the first run whose validation scores cannot be compared
// with those of the first that has any.
func (a *app) warnIfUnlike(runs []*track.Run) {
	runs = slices.DeleteFunc(slices.Clone(runs), func(run *track.Run) bool { return run.Signatures["val"] == "" })
	for _, run := range runs {
		if err := score.CheckComparable(runs[0].Signatures["val"], run.Signatures["val"]); err != nil {
			a.warn(fmt.Sprintf("not all runs were scored alike, such as %s and %s: %v", runs[0].ID, run.ID, err))
			return
		}
	}
}

func (a *app) printRun(run *track.Run) error {
	rows := [][]string{{"id", run.ID}, {"name", run.Name}, {"status", string(run.Status)}}
	for _, row := range [][]string{
		{"error", run.Error}, {"tags", strings.Join(run.Tags, ", ")}, {"device", devices(run)}, {"time", elapsed(run)},
		{"commit", commit(run)}, {"dir", run.Dir},
	} {
		if row[1] != "" {
			rows = append(rows, row)
		}
	}
	if err := a.table(rows); err != nil || len(run.Scores) == 0 {
		return err
	}
	splits, all := slices.Sorted(maps.Keys(run.Scores)), map[string]float64{}
	for _, scores := range run.Scores {
		maps.Copy(all, scores)
	}
	place := func(name string) int { return slices.Index(score.Metrics(score.Metric(name)), score.Metric(name)) }
	rows = [][]string{{}, append([]string{"score"}, splits...)}
	for _, name := range slices.SortedFunc(maps.Keys(all), func(a, b string) int { return cmp.Or(place(a)-place(b), cmp.Compare(a, b)) }) {
		row := []string{name}
		for _, split := range splits {
			row = append(row, captionview.ScoreCell(run.Scores[split], name))
		}
		rows = append(rows, row)
	}
	return a.table(rows)
}

func elapsed(run *track.Run) string { return (time.Duration(run.Elapsed+0.5) * time.Second).String() }

func devices(run *track.Run) string {
	var used []string
	for _, attempt := range run.Attempts {
		used = append(used, attempt.Device)
	}
	return strings.Join(slices.Compact(used), ", ")
}

func commit(run *track.Run) string {
	if len(run.Attempts) == 0 {
		return ""
	}
	latest := run.Attempts[len(run.Attempts)-1]
	if latest.Diff != "" {
		return latest.Commit + ", with " + latest.Diff
	}
	return latest.Commit
}
