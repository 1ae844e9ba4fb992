package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

func (a *app) runCommands() []*cobra.Command { return []*cobra.Command{a.runs()} }

func (a *app) runs() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "runs",
		Short:   "List the runs",
		Example: "  caplab runs\n  caplab runs show flickr8k",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			runs, err := a.findRuns(nil)
			if err != nil {
				return err
			}
			if len(runs) == 0 {
				fmt.Fprintf(a.lab.Status, "%s holds no runs yet; try: caplab demo\n", a.lab.Store().Dir())
			}
			return emit(a, runs, func() error { return a.printRuns(runs) })
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "show RUN",
		Short:   "Show one run; with --json, all of its settings too",
		Example: "  caplab runs show flickr8k --json",
		Args:    arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			run, err := a.lab.Store().Find(args[0])
			if err != nil {
				return err
			}
			return emit(a, run, func() error { return a.printRun(run) })
		},
	})
	return cmd
}

// printRuns shows validation scores, since a list is for choosing among runs.
func (a *app) printRuns(runs []*track.Run) error {
	if len(runs) == 0 {
		return nil
	}
	a.warnIfUnlike(runs)
	rows := [][]string{{"id", "name", "status", "started", "device", "time"}}
	for _, run := range runs {
		rows = append(rows, []string{run.ID, run.Name, string(run.Status), run.Created.Local().Format("2006-01-02 15:04"), devices(run), elapsed(run)})
	}
	for _, metric := range []string{string(score.BLEU4), string(score.CIDEr), string(score.ObjectF1)} {
		if slices.ContainsFunc(runs, func(run *track.Run) bool { return scoreCell(run.Scores["val"], metric) != "" }) {
			rows[0] = append(rows[0], "val "+metric)
			for i, run := range runs {
				rows[i+1] = append(rows[i+1], scoreCell(run.Scores["val"], metric))
			}
		}
	}
	return a.table(rows)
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
		{"error", run.Error}, {"tags", strings.Join(run.Tags, ", ")}, {"device", devices(run)}, {"time", elapsed(run)}, {"dir", run.Dir},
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
	place := func(name string) int { return slices.Index(score.Metrics(), score.Metric(name)) }
	rows = [][]string{{}, append([]string{"score"}, splits...)}
	for _, name := range slices.SortedFunc(maps.Keys(all), func(a, b string) int { return cmp.Or(place(a)-place(b), cmp.Compare(a, b)) }) {
		row := []string{name}
		for _, split := range splits {
			row = append(row, scoreCell(run.Scores[split], name))
		}
		rows = append(rows, row)
	}
	return a.table(rows)
}

func scoreCell[K comparable](scores map[K]float64, name K) string {
	if value, ok := scores[name]; ok {
		return fmt.Sprintf("%.3f", value)
	}
	return ""
}

func elapsed(run *track.Run) string { return (time.Duration(run.Elapsed+0.5) * time.Second).String() }

func devices(run *track.Run) string {
	var used []string
	for _, attempt := range run.Attempts {
		used = append(used, attempt.Device)
	}
	return strings.Join(slices.Compact(used), ", ")
}
