package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/app/bench"
)

func (a *app) bench() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "bench CASE...",
		Short:   "Time training, encoding and search on this machine",
		Long:    "Time the first call of each case, which compiles or loads its programs, and the median of the repeats.\n",
		Example: "  caplab bench transformer lstm beam\n  caplab bench epoch files --data ~/data/flickr8k",
		Args:    arguments(1, -1),
	}
	for _, c := range bench.Cases {
		cmd.Long += fmt.Sprintf("\n  %-12s %s", c.Name, c.About)
	}
	b := bench.Bench{Status: a.lab.Status}
	flags := cmd.Flags()
	flags.IntVar(&b.Batch, "batch", 32, "examples in a step, and images for siglip and resnet")
	flags.IntVar(&b.Repeats, "repeats", 5, "calls after the first")
	flags.IntVar(&b.Captions, "captions", 1600, "for epoch; a whole one has 30000")
	flags.IntVar(&b.Images, "images", 100, "for beam, files and the vlm cases")
	flags.StringVar(&b.Data, "data", "", "Flickr8k's `folder`, for epoch, files and the vlm cases (default data/flickr8k)")
	setFlag(cmd, &b.Set)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if min(b.Batch, b.Repeats, b.Captions, b.Images) < 1 || max(b.Batch, b.Repeats) > 4096 || max(b.Captions, b.Images) > 100_000 {
			return errors.New("--batch and --repeats go from 1 to 4096, and --captions and --images from 1 to 100000")
		}
		cases := make([]bench.Case, len(args))
		for i, name := range args {
			if cases[i], err = bench.Find(name); err != nil {
				return err
			}
		}
		if b.Device, err = a.lab.OpenDevice(cmd.Context()); err != nil {
			return err
		}
		results, rows := make([]bench.Result, len(cases)), [][]string{{"case", "first call, s", "median, ms"}}
		for i, c := range cases {
			fmt.Fprintf(a.lab.Status, "%s, on %s in %s\n", c.Name, b.Device.Kind(), b.Device.Precision())
			if results[i], err = b.Time(cmd.Context(), c); err != nil {
				return err
			}
			rows = append(rows, []string{c.Name, fmt.Sprintf("%.2f", results[i].FirstS), fmt.Sprintf("%.1f", results[i].MS)})
		}
		return emit(a, results, func() error { return a.table(rows) })
	}
	return cmd
}
