package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

func (a *app) runCommands() []*cobra.Command {
	return []*cobra.Command{a.runs(), a.export(), a.sweep()}
}

func (a *app) runs() *cobra.Command {
	var where, order string
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List, tag and remove runs",
		Example: `  caplab runs --sort -scores.val.cider
  caplab runs --where 'decoder.layers > 2 and "baseline" in tags'
  caplab runs show flickr8k`,
		Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			all, err := a.findRuns(nil)
			if err != nil {
				return err
			}
			// Sorting comes first, so that its key need not occur among the runs that match.
			if err := track.Sort(all, order); err != nil {
				return fmt.Errorf("--sort: %w", err)
			}
			runs, err := track.Where(all, where)
			switch {
			case err != nil:
				return fmt.Errorf("--where: %w", err)
			case len(all) == 0:
				fmt.Fprintf(a.lab.Status, "%s holds no runs yet; try: caplab demo\n", a.lab.Store().Dir())
			case len(runs) == 0:
				fmt.Fprintf(a.lab.Status, "none of the %d runs matches\n", len(all))
			}
			return emit(a, runs, func() error { return a.printRuns(runs) })
		},
	}
	whereFlag(cmd, &where)
	cmd.Flags().StringVar(&order, "sort", "", "order by a `key`, such as elapsed; -key puts the highest first")
	cmd.AddCommand(a.showRun(), a.tagRun(), a.removeRuns())
	return cmd
}

func whereFlag(cmd *cobra.Command, into *string) {
	cmd.Flags().StringVar(into, "where", "", "only the runs for which an `expression` over settings, tags and scores holds")
}

// selectRuns is findRuns for a command that has --where.
func (a *app) selectRuns(refs []string, where string) ([]*track.Run, error) {
	runs, err := a.findRuns(refs)
	if err != nil {
		return nil, err
	}
	matching, err := track.Where(runs, where)
	if err != nil {
		return nil, fmt.Errorf("--where: %w", err)
	} else if len(matching) == 0 && len(runs) > 0 {
		return nil, fmt.Errorf("none of the %d runs matches --where", len(runs))
	}
	return matching, nil
}

func (a *app) showRun() *cobra.Command {
	return &cobra.Command{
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
	}
}

func (a *app) tagRun() *cobra.Command {
	var remove bool
	cmd := &cobra.Command{
		Use:     "tag RUN TAG…",
		Short:   "Add tags to a run, or take them away",
		Example: "  caplab runs tag flickr8k baseline paper\n  caplab runs tag flickr8k paper --remove",
		Args:    arguments(2, -1),
		RunE: func(_ *cobra.Command, args []string) error {
			run, err := a.lab.Store().Find(args[0])
			if err != nil {
				return err
			}
			change := run.Tag
			if remove {
				change = run.Untag
			}
			if err := change(args[1:]...); err != nil {
				return err
			}
			return emit(a, run, func() error { return a.table([][]string{{run.ID, run.Name, strings.Join(run.Tags, ", ")}}) })
		},
	}
	cmd.Flags().BoolVar(&remove, "remove", false, "take the tags away")
	return cmd
}

func (a *app) removeRuns() *cobra.Command {
	return &cobra.Command{
		Use:     "rm RUN…",
		Short:   "Delete runs for good, unless one of them is live",
		Example: "  caplab runs rm qn7rdvwy",
		Args:    arguments(1, -1),
		RunE: func(_ *cobra.Command, args []string) error {
			removed, err := a.lab.Store().Remove(args...)
			if len(removed) == 0 {
				return err
			}
			return errors.Join(err, emit(a, removed, func() error { return a.printPaths("removed", removed) }))
		},
	}
}

func (a *app) printPaths(verb string, paths []string) error {
	var rows [][]string
	for _, path := range paths {
		rows = append(rows, []string{verb + " " + path})
	}
	return a.table(rows)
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
	addScores(rows, runs)
	addColumn(rows, runs, "tags", func(run *track.Run) string { return strings.Join(run.Tags, ", ") })
	return a.table(rows)
}

func addScores(rows [][]string, runs []*track.Run) {
	for _, metric := range []score.Metric{score.BLEU4, score.CIDEr, score.ObjectF1} {
		addColumn(rows, runs, "val "+string(metric), func(run *track.Run) string { return scoreCell(run.Scores["val"], string(metric)) })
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
