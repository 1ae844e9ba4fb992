package cli

import (
	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/view/paper"
	"github.com/caplab/caplab/lib/chart"
)

func (a *app) plot() *cobra.Command {
	var curves chart.Curves
	var out, where string
	cmd := &cobra.Command{
		Use:     "plot [RUN...]",
		Short:   "Save the curves of runs, or of all, as SVG, PNG or PDF",
		Example: "  caplab plot demo-small demo-large --metric train/loss --log --smooth 0.9 --out loss.svg",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if curves.Runs, err = a.selectRuns(args, where); err != nil {
				return err
			}
			drawn, err := paper.Draw(out, curves)
			if err != nil {
				return err
			}
			if err := output.WriteBytes(cmd.Context(), out, a.force, drawn); err != nil {
				return err
			}
			return a.printPlace("file", out)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&out, "out", "curves.svg", "the `file` to write, whose extension gives the format")
	flags.StringArrayVar(&curves.Metrics, "metric", nil, "the `name` of a metric to draw; may be repeated (default all but the system's)")
	flags.StringVar((*string)(&curves.X), "x", "", "the `axis`: step, epoch, time or a metric (default epoch if all the runs count them)")
	flags.BoolVar(&curves.Log, "log", false, "draw the values on a log scale")
	flags.Float64Var(&curves.Smooth, "smooth", 0, "the `weight` of the past in a moving average, from 0 up to 1")
	flags.BoolVar(&curves.Each, "each", false, "give each seed a line of its own")
	flags.StringVar(&curves.GroupBy, "group-by", "", "draw a mean and a band for each value of this `setting`")
	cmd.MarkFlagsMutuallyExclusive("each", "group-by")
	whereFlag(cmd, &where)
	return cmd
}
