package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/app/slurm"
	"github.com/caplab/caplab/lib/experiment"
)

func (a *app) submit(ctx context.Context, e experiment.Experiment, sweep experiment.Sweep, options []string) error {
	trials, tag, err := sweep.Trials(e)
	if err != nil {
		return err
	}
	s, err := slurm.Submit(ctx, a.lab, trials, tag, options)
	if s.Job == "" {
		return err
	}
	return errors.Join(err, emit(a, s, func() error {
		return a.table([][]string{{"job", s.Job}, {"trials", fmt.Sprint(s.Trials)}, {"tag", s.Tag}, {"logs", s.Logs}})
	}))
}

func (a *app) slurmTrial() *cobra.Command {
	return &cobra.Command{
		Use:     slurm.Command + " JOB_FILE",
		Short:   "Train this task's trial of a sweep that was submitted to Slurm",
		Example: "  SLURM_ARRAY_TASK_ID=3 caplab " + slurm.Command + " runs/.slurm/job-123/job.json",
		Hidden:  true,
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := slurm.Run(cmd.Context(), args[0], a.lab.Status)
			if err != nil {
				return err
			}
			return emit(a, run, func() error { return a.printRun(run) })
		},
	}
}
