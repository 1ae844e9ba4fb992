package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

func (a *app) sweep() *cobra.Command {
	var sweep experiment.Sweep
	var data string
	var set []string
	var dryRun, onSlurm bool
	cmd := &cobra.Command{
		Use:   "sweep EXPERIMENT --vary key=a,b… [--slurm [-- SBATCH_OPTION...]]",
		Short: "Train variants of an experiment, and score them on validation",
		Long: "Train every combination of the values, a random sample of them, or one change at a time.\n" +
			"Finished trials are not trained again, and processes given the same sweep share out its trials.",
		Example: `  caplab sweep flickr8k --vary decoder.layers=1,2,4 --vary decoder.dropout=0.1,0.3 --seeds 3
  caplab sweep flickr8k --random 20 --vary train.learning_rate=log:1e-4..1e-2 --vary decoder.layers=1..4
  caplab sweep flickr8k --one-at-a-time --vary decoder.tied=false --vary train.label_smoothing=0
  caplab sweep flickr8k --vary decoder.layers=1..4 --slurm -- --partition gpu --gpus 1 --time 1:00:00`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); onSlurm && dash >= 0 {
				args = args[:dash]
			}
			return arguments(1, 1)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			e, err := loadExperiment(args[0], data, set)
			if err != nil {
				return err
			}
			if dryRun {
				return a.listTrials(e, sweep)
			} else if onSlurm {
				return a.submit(cmd.Context(), e, sweep, args[1:])
			}
			runs, err := a.lab.Sweep(cmd.Context(), e, sweep)
			if len(runs) == 0 {
				return err
			}
			return errors.Join(err, emit(a, runs, func() error { return a.printTrials(runs) }))
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&sweep.Vary, "vary", nil, "a setting and its `values`: key=a,b or key=low..high or key=log:low..high; may be repeated")
	flags.IntVar(&sweep.Seeds, "seeds", 1, "train each variant with `N` seeds")
	flags.IntVar(&sweep.Random, "random", 0, "draw `N` variants at random, in place of the whole grid")
	flags.BoolVar(&sweep.OneAtATime, "one-at-a-time", false, "train the experiment as it is, and then with each value alone")
	flags.StringVar(&sweep.Tag, "tag", "", "the tag that the trials get (default sweep- and a hash of the sweep)")
	flags.StringVar(&data, "data", "", "the data set's `folder`")
	flags.BoolVar(&dryRun, "dry-run", false, "list the trials, and train none")
	flags.BoolVar(&onSlurm, "slurm", false, "encode the images here, and submit the trials as a job array; what follows -- goes to sbatch")
	setFlag(cmd, &set)
	return cmd
}

func (a *app) listTrials(e experiment.Experiment, sweep experiment.Sweep) error {
	trials, _, err := sweep.Trials(e)
	if err != nil {
		return err
	}
	rows := [][]string{{"name", "seed"}}
	for _, trial := range trials {
		rows = append(rows, []string{trial.Name, fmt.Sprint(trial.Seed)})
	}
	return emit(a, trials, func() error { return a.table(rows) })
}

// printTrials shows what differs among a sweep's runs, the best first.
func (a *app) printTrials(runs []*track.Run) error {
	runs = slices.Clone(runs)
	_ = track.Sort(runs, rankKey(runs)) // without that score they keep their order
	a.warnIfUnlike(runs)
	rows := [][]string{{"id", "status", "time"}}
	for _, run := range runs {
		rows = append(rows, []string{run.ID, string(run.Status), elapsed(run)})
	}
	for _, difference := range track.Differences(runs) {
		addColumn(rows, runs, difference.Key, func(run *track.Run) string { return difference.Values[slices.Index(runs, run)] })
	}
	addScores(rows, runs, dataset.Val, headlines...)
	return a.table(inBlocks(rows, runs))
}

// rankKey orders runs by the score that picks their checkpoints, or by CIDEr where that is no score.
func rankKey(runs []*track.Run) string {
	for _, run := range runs {
		settings, _ := results.Settings(run) // a sweep's runs have them
		if _, scored := run.Scores["val"][settings.Train.BestBy]; scored && slices.Contains(run.Minimize, settings.Train.BestBy) {
			return "scores.val." + settings.Train.BestBy
		} else if scored {
			return "-scores.val." + settings.Train.BestBy
		}
	}
	return "-scores.val.cider"
}
