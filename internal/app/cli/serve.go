package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/app/dashboard"
	"github.com/caplab/caplab/lib/track"
)

func (a *app) serve() *cobra.Command {
	var port uint16
	var where string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Show the runs in a browser, live as they train",
		Long: "Serve the report's views to this machine alone, with every image and each run's files, until Ctrl-C.\n" +
			"From another machine, forward the port: ssh -L 8420:localhost:8420 HOST",
		Example: "  caplab serve\n  caplab serve --where '\"baseline\" in tags' --port 0",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := track.Where(nil, where); err != nil {
				return fmt.Errorf("--where: %w", err)
			}
			return dashboard.Serve(cmd.Context(), a.lab.Store(), where, port, func(url string) error {
				fmt.Fprintf(a.lab.Status, "showing %s; Ctrl-C stops\n", a.lab.Store().Dir())
				return a.printPlace("url", url)
			})
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 8420, "the `port` to listen on, or 0 for any that is free")
	whereFlag(cmd, &where)
	return cmd
}
