package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

const (
	demoScenes    = 3000
	captionsShown = 6
)

func (a *app) demo() *cobra.Command {
	var set []string
	var out string
	var again bool
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Train two small models on generated scenes, and write a report",
		Example: "  caplab demo",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if out == "" {
				out = filepath.Join(a.lab.Store().Dir(), "demo.html")
			}
			if err := output.Check(a.force, out); err != nil {
				return err
			}
			runs, err := a.trainDemo(cmd.Context(), set, again)
			if err != nil {
				return err
			}
			if err := a.writeReport(cmd.Context(), out, runs); err != nil {
				return err
			}
			defer fmt.Fprintf(a.lab.Status, "\nthe report is at %s\n", out)
			return emit(a, runs, func() error { return a.printDemo(runs) })
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the report's `file` (default demo.html in the runs folder)")
	cmd.Flags().BoolVar(&again, "again", false, "train new runs even if the demo has been run before")
	setFlag(cmd, &set)
	return cmd
}

func (a *app) trainDemo(ctx context.Context, set []string, again bool) (runs []*track.Run, err error) {
	dir, err := dataset.Scenes(ctx, demoScenes)
	if err != nil {
		return nil, err
	}
	var experiments []experiment.Experiment
	for _, recipe := range []string{"demo-small", "demo-large"} {
		e, err := experiment.Load(recipe, slices.Insert(set, 0, "data.dir="+dir)...)
		if err != nil {
			return nil, err
		}
		experiments = append(experiments, e)
	}
	for _, e := range experiments {
		fmt.Fprintf(a.lab.Status, "== %s\n", e.Name)
		run, err := a.trainOrFind(ctx, e, again)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

// printDemo shows the runs, and their captions of scenes that they have not seen.
func (a *app) printDemo(runs []*track.Run) error {
	var rows [][]string
	var evaluations []*results.Evaluation
	for _, run := range runs {
		if run.Scores[dataset.Test] == nil {
			return a.printRuns(runs)
		}
		evaluation, err := results.Of(run, dataset.Test)
		if err != nil {
			return err
		}
		evaluations = append(evaluations, evaluation)
	}
	for i, item := range evaluations[0].Items[:min(captionsShown, len(evaluations[0].Items))] {
		rows = append(rows, []string{}, []string{item.ID, item.References[0]})
		for k, run := range runs {
			rows = append(rows, []string{"  " + run.Name, evaluations[k].Items[i].Caption})
		}
	}
	if err := a.table(append(rows, []string{})); err != nil {
		return err
	}
	return a.printRuns(runs)
}
