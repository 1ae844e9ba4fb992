package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/lib/track"
)

func (a *app) runs() *cobra.Command {
	var where, order string
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List, tag, annotate, rename and remove runs",
		Example: `  caplab runs --sort -scores.val.cider
  caplab runs --where 'decoder.layers > 2 and "baseline" in tags'
  caplab runs show flickr8k`,
		Args: subcommand,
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
	cmd.AddCommand(a.showRun(), a.tagRun(), a.noteRun(), a.renameRun(), a.removeRuns())
	return cmd
}

func (a *app) showRun() *cobra.Command {
	return &cobra.Command{
		Use:     "show RUN",
		Short:   "Show one run and its evaluations; with --json, all of its settings too",
		Example: "  caplab runs show flickr8k --json",
		Args:    arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			run, err := a.findRun(args[0])
			if err != nil {
				return err
			}
			evaluations, damaged := listEvaluations(run)
			return errors.Join(damaged, emit(a, shown{run, evaluations}, func() error {
				return errors.Join(a.printRun(run), a.printOthers(run, evaluations))
			}))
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
			a.warnIfUnfinished(run)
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

func (a *app) noteRun() *cobra.Command {
	return &cobra.Command{
		Use:     "note RUN TEXT",
		Short:   "Replace a run's note; an empty one takes it away",
		Example: "  caplab runs note flickr8k 'The first with a grid of 4'",
		Args:    arguments(2, -1),
		RunE: func(_ *cobra.Command, args []string) error {
			run, err := a.lab.Store().Find(args[0])
			if err != nil {
				return err
			} else if err := run.SetNote(strings.Join(args[1:], " ")); err != nil {
				return err
			}
			return emit(a, run, func() error { return a.table([][]string{{run.ID, run.Name, run.Note}}) })
		},
	}
}

func (a *app) renameRun() *cobra.Command {
	return &cobra.Command{
		Use:     "rename RUN NAME",
		Short:   "Give a run another name, which trains nothing again",
		Example: "  caplab runs rename qn7rdvwy baseline",
		Args:    arguments(2, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			run, err := a.lab.Store().Find(args[0])
			if err != nil {
				return err
			} else if err := run.Rename(args[1]); err != nil {
				return err
			}
			if meant, err := a.lab.Store().Find(run.Name); err == nil && meant.ID != run.ID {
				a.warn(fmt.Sprintf("the name %s means run %s, so give this one by its id", run.Name, meant.ID))
			}
			return emit(a, run, func() error { return a.table([][]string{{run.ID, run.Name}}) })
		},
	}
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
