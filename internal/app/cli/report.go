package cli

import (
	"bytes"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/app/dashboard"
	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/view/web"
	"github.com/caplab/caplab/lib/track"
)

func (a *app) report() *cobra.Command {
	var out, where string
	cmd := &cobra.Command{
		Use:     "report [RUN...]",
		Short:   "Chart runs, or all of them, in one HTML file that works offline",
		Example: "  caplab report demo-small demo-large --out report.html",
		RunE: func(cmd *cobra.Command, args []string) error {
			runs, err := a.selectRuns(args, where)
			if err != nil {
				return err
			}
			if err := a.writeReport(cmd.Context(), out, runs); err != nil {
				return err
			}
			return a.printPlace("file", out)
		},
	}
	cmd.Flags().StringVar(&out, "out", "report.html", "the `file` to write")
	whereFlag(cmd, &where)
	return cmd
}

func (a *app) writeReport(ctx context.Context, path string, runs []*track.Run) error {
	if len(runs) == 0 {
		return fmt.Errorf("there are no runs to put in %s; try: caplab demo", path)
	} else if err := web.CheckPath(path); err != nil {
		return err
	}
	if err := output.CheckFolder(path); err != nil {
		return err
	}
	var page bytes.Buffer // made first, so that stopping meanwhile leaves nothing behind
	if err := dashboard.Report(&page, runs); err != nil {
		return err
	}
	return output.WriteBytes(ctx, path, a.force, page.Bytes())
}
