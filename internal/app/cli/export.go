package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/lib/results"
)

func (a *app) export() *cobra.Command {
	var out, where string
	var options results.ExportOptions
	cmd := &cobra.Command{
		Use:     "export [RUN…] --out DIR",
		Short:   "Write runs, every logged point and the captions as Parquet tables",
		Example: "  caplab export --out tables\n  caplab export flickr8k --out tables --csv --coco",
		RunE: func(cmd *cobra.Command, args []string) error {
			if out == "" {
				return errors.New("export needs --out, the folder to write to")
			}
			runs, err := a.selectRuns(args, where)
			if err != nil {
				return err
			}
			options.Force = a.force
			files, err := results.ExportContext(cmd.Context(), out, runs, options)
			if len(files) == 0 {
				return err
			}
			return errors.Join(err, emit(a, files, func() error { return a.printPaths("wrote", files) }))
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the `folder` to write to")
	cmd.Flags().BoolVar(&options.CSV, "csv", false, "also write each table as CSV")
	cmd.Flags().BoolVar(&options.COCO, "coco", false, "also write each run's captions as COCO results")
	whereFlag(cmd, &where)
	return cmd
}
