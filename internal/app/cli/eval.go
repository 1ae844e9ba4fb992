package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

func (a *app) eval() *cobra.Command {
	var options lab.Options
	var split, where string
	cmd := &cobra.Command{
		Use:   "eval MODEL...",
		Short: "Caption a split with a model, and score it",
		Long: modelHelp + "\nOne that is no run needs --data, and its scores are kept as a run. Several runs are an ensemble, which is kept as a run of its own.\n" +
			"With --where, each run that matches is scored in turn.\n" +
			"Scores become the run's own unless --set, --data, --checkpoint, --prompt or --precision changes what is measured.",
		Example: "  caplab eval flickr8k --split val --set search.beam=5 --set score.metrics=full\n  caplab eval demo-small demo-large\n" +
			"  caplab eval HuggingFaceTB/SmolVLM-256M-Instruct --data photos\n  caplab eval --where '\"depth\" in tags' --split test",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if where != "" {
				runs, err := a.selectRuns(args, where)
				if err != nil {
					return err
				}
				return a.evaluateEach(cmd.Context(), a.finished(runs), split, options)
			}
			if err := arguments(1, -1)(cmd, args); err != nil {
				return err
			}
			if run, err := a.lab.FindModel(args[0], options.Server); err == nil && run == nil && len(args) == 1 {
				_, evaluation, err := a.lab.Baseline(cmd.Context(), args[0], nil, split, options)
				if err != nil {
					return err
				}
				return a.printScored(results.Scored{Evaluation: evaluation})
			}
			runs := make([]*track.Run, len(args))
			for i, ref := range args {
				if runs[i], err = a.lab.Store().Find(ref); err != nil {
					return err
				}
			}
			var evaluation *results.Evaluation
			if len(runs) == 1 {
				evaluation, err = a.lab.Evaluate(cmd.Context(), runs[0], split, options)
			} else {
				evaluation, err = a.lab.EvaluateEnsemble(cmd.Context(), runs, split, options)
			}
			if err != nil {
				return err
			}
			return a.printScored(results.Scored{Evaluation: evaluation})
		},
	}
	loadFlags(cmd, &options)
	whereFlag(cmd, &where)
	cmd.Flags().StringVar(&split, "split", "", "train, val or test (default test, or val if the data has no test images)")
	cmd.Flags().StringVar(&options.Data, "data", "", "a data set's `folder`, in place of the run's own")
	return cmd
}

// evaluateEach goes on after a run that cannot be scored, and fails once the rest are done.
func (a *app) evaluateEach(ctx context.Context, runs []*track.Run, split string, options lab.Options) (faults error) {
	if len(runs) == 0 {
		return errNoneFinished
	}
	all, rows := []*results.Evaluation{}, [][]string{{"id", "name", "split", "images"}}
	for _, metric := range headlines {
		rows[0] = append(rows[0], string(metric))
	}
	for i, run := range runs {
		fmt.Fprintf(a.lab.Status, "run %d/%d: %s (%s)\n", i+1, len(runs), run.ID, run.Name)
		e, err := a.lab.Evaluate(ctx, run, split, options)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			faults = errors.Join(faults, fmt.Errorf("run %s: %w", run.ID, err))
			continue
		}
		row := []string{run.ID, run.Name, e.Source.Split, fmt.Sprint(len(e.Items))}
		for _, metric := range headlines {
			row = append(row, captionview.ScoreCell(e.Scores, metric))
		}
		all, rows = append(all, e), append(rows, row)
	}
	if len(all) == 0 {
		return faults
	}
	return errors.Join(emit(a, all, func() error { return a.table(rows) }), faults)
}
