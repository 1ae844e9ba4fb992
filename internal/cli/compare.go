package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/sheet"
	"github.com/caplab/caplab/internal/table"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

func (a *app) compare() *cobra.Command {
	var format, where string
	var each bool
	cmd := &cobra.Command{
		Use:   "compare RUN_OR_PREDICTIONS...",
		Short: "Set runs side by side, and test whether their differences are real",
		Long: "Show the settings that differ, each score with its 95% interval, and a paired test of each run against the first.\n" +
			"A small p means that a difference would hold on other images like these. It does not cover the luck of a seed.\n" +
			"Runs that differ only in their seed share a column, as mean ± standard deviation, and are tested over the seeds.",
		Example: "  caplab compare demo-small demo-large --format markdown\n" +
			"  caplab compare --where '\"depth\" in tags' --format latex\n" +
			"  caplab compare ours.json theirs.json --refs ~/data/flickr8k --human",
	}
	j := a.newJudge(cmd)
	cmd.Flags().StringVar(&format, "format", "text", "text, markdown, latex or csv")
	whereFlag(cmd, &where)
	cmd.Flags().BoolVar(&each, "each", false, "give each seed a column of its own")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		write, err := table.Format(format)
		if err != nil {
			return err
		}
		if args, err = a.narrow(args, where); err != nil {
			return err
		} else if err := arguments(1, -1)(cmd, args); err != nil {
			return err
		}
		c, err := j.compare(cmd.Context(), args)
		if err != nil {
			return err
		}
		a.warn(c.Warnings...)
		return emit(a, c, func() error {
			if c.Seeds != nil && !each {
				c = *c.Seeds
			}
			rows := append([][]string{sheet.Header(c.Rows)}, sheet.Seeds(c.Rows)...)
			for _, setting := range c.Settings {
				rows = append(rows, append([]string{setting.Key}, setting.Values...))
			}
			return write(a.out, slices.Concat(rows, sheet.Scores(c.Rows, format == "csv"), sheet.Health(c.Rows)))
		})
	}
	return cmd
}

// narrow returns the folders of the finished runs that --where selects, or
// without it the arguments as they are.
func (a *app) narrow(args []string, where string) (dirs []string, err error) {
	if where == "" {
		return args, nil
	}
	runs, err := a.selectRuns(args, where)
	for _, run := range runs {
		if run.Status == track.Finished {
			dirs = append(dirs, run.Dir)
		} else {
			a.warn(fmt.Sprintf("run %s (%s) is left out, as its status is %s", run.ID, run.Name, run.Status))
		}
	}
	if err == nil && dirs == nil {
		err = errors.New("no finished run matches --where")
	}
	return dirs, err
}

func (j *judge) compare(ctx context.Context, args []string) (c results.Comparison, err error) {
	runs, err := j.runsAmong(args)
	if err != nil {
		return c, err
	}
	var entries []results.Entry
	var warnings []string
	var first score.Options
	for i, name := range columnNames(args, runs) {
		s, options, err := j.evaluate(ctx, args[i], runs[i])
		if err != nil {
			return c, err
		}
		if i == 0 {
			first = options
		}
		for _, warning := range s.Warnings {
			warnings = append(warnings, name+": "+warning)
		}
		entries = append(entries, results.Entry{Name: name, Run: runs[i], Evaluation: s.Evaluation})
	}
	if slices.ContainsFunc(runs, func(run *track.Run) bool { return run != nil }) {
		fmt.Fprintf(j.lab.Status, "on the %s split\n", j.split)
	}
	c = results.Compare(entries)
	c.Warnings = append(warnings, c.Warnings...)
	if !j.human {
		return c, nil
	}
	// People are judged on one reference fewer, so their column is shown but not tested.
	human, err := entries[0].Evaluation.Human(ctx, first)
	if err != nil {
		return c, err
	}
	for table := &c; table != nil; table = table.Seeds {
		table.Rows = append(table.Rows, results.Entry{Name: "human", Evaluation: human}.Row())
		for i := range table.Settings {
			table.Settings[i].Values = append(table.Settings[i].Values, "")
		}
	}
	return c, nil
}

// columnNames are runs' names and files' base names, lengthened where two are alike.
func columnNames(args []string, runs []*track.Run) []string {
	named := make([]*track.Run, len(args))
	for i, arg := range args {
		if named[i] = runs[i]; runs[i] == nil {
			named[i] = &track.Run{Name: filepath.Base(arg), ID: "in " + filepath.Dir(arg)}
		}
	}
	return track.Labels(named)
}
