package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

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
		if s.Cluster != "" {
			s.Job += " on cluster " + s.Cluster
		}
		return a.table([][]string{{"job", s.Job}, {"trials", fmt.Sprint(s.Trials)}, {"tag", s.Tag}, {"logs", s.Logs}})
	}))
}

func (a *app) slurmTrial() *cobra.Command {
	return &cobra.Command{
		Use:     slurm.Command + " JOB_FILE [OFFSET]",
		Short:   "Train this task's trial of a sweep that was submitted to Slurm",
		Example: "  SLURM_ARRAY_TASK_ID=3 caplab " + slurm.Command + " runs/.slurm/job-123/job.json",
		Hidden:  true,
		Args:    arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			offset, err := strconv.Atoi(append(args, "0")[1])
			if err != nil {
				return err
			}
			run, err := slurm.Run(cmd.Context(), args[0], offset, a.lab.Status)
			if err != nil {
				return err
			}
			return emit(a, run, func() error { return a.printRun(run) })
		},
	}
}
