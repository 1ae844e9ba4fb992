package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/durable"
	"github.com/caplab/caplab/lib/chart"
	"github.com/caplab/caplab/lib/track"
)

func (a *app) viewCommands() []*cobra.Command { return []*cobra.Command{a.compare(), a.report()} }

func (a *app) report() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:     "report [RUN...]",
		Short:   "Chart runs, or all of them, in one HTML file that works offline",
		Example: "  caplab report demo-small demo-large --out report.html",
		RunE: func(_ *cobra.Command, args []string) error {
			runs, err := a.findRuns(args)
			if err != nil {
				return err
			}
			if err := writeReport(out, runs); err != nil {
				return err
			}
			result := struct {
				File string `json:"file"`
			}{out}
			return emit(a, result, func() error { return a.table([][]string{{out}}) })
		},
	}
	cmd.Flags().StringVar(&out, "out", "report.html", "the `file` to write")
	return cmd
}

func writeReport(path string, runs []*track.Run) error {
	if len(runs) == 0 {
		return fmt.Errorf("there are no runs to put in %s; try: caplab demo", path)
	}
	return durable.Write(path, func(w io.Writer) error { return chart.Report(w, runs) })
}
