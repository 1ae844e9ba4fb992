package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

func (a *app) train() *cobra.Command {
	var data string
	var set []string
	var again bool
	cmd := &cobra.Command{
		Use:   "train EXPERIMENT",
		Short: "Take an experiment from raw files to a scored run",
		Long: "Train an experiment, which is a YAML file or one of the recipes: " + strings.Join(experiment.Recipes(), ", ") +
			".\nAn experiment that has finished is not trained again, and one that was interrupted resumes.",
		Example: "  caplab train flickr8k --data ~/data/flickr8k --set train.epochs=4",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			e, err := loadExperiment(args[0], data, set)
			if err != nil {
				return err
			}
			run, err := a.trainOrFind(cmd.Context(), e, again)
			if run == nil {
				return err
			}
			return errors.Join(err, emit(a, run, func() error { return a.printRun(run) }))
		},
	}
	cmd.Flags().StringVar(&data, "data", "", "the data set's `folder`")
	cmd.Flags().BoolVar(&again, "again", false, "make a new run even if there is one of this experiment")
	setFlag(cmd, &set)
	return cmd
}

func (a *app) trainOrFind(ctx context.Context, e experiment.Experiment, again bool) (*track.Run, error) {
	if again {
		return a.lab.TrainAgain(ctx, e)
	}
	return a.lab.Train(ctx, e)
}

// loadExperiment applies the flags --data and --set.
func loadExperiment(name, data string, set []string) (experiment.Experiment, error) {
	if data != "" {
		set = append(set, "data.dir="+data)
	}
	return experiment.Load(name, set...)
}
