package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/lib/lab"
)

func (a *app) pack() *cobra.Command {
	var out string
	var options lab.PackOptions
	cmd := &cobra.Command{
		Use:   "pack RUN",
		Short: "Write a run's model to a folder, to give to someone else",
		Long: "Write a run's model to a folder, without the optimiser's state, logs, source diff or data paths.\n" +
			"The folder is given wherever a command takes a run. With --merged it is a whole model, for transformers and llama.cpp.",
		Example: "  caplab pack flickr8k --out model --with-encoder\n  caplab caption model photo.jpg\n  caplab pack your-own --merged --out merged",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := a.lab.Store().Find(args[0])
			if err != nil {
				return err
			}
			pack, err := a.lab.Pack(cmd.Context(), run, cmp.Or(out, run.ID+"-pack"), options)
			if err != nil {
				return err
			}
			return emit(a, pack, func() error { return a.printPaths("wrote", []string{pack.Dir}) })
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the `folder` to make (default the run's id and -pack)")
	cmd.Flags().BoolVar(&options.Encoder, "with-encoder", false, "add the pretrained encoder's files, so that it need not be downloaded")
	cmd.Flags().BoolVar(&options.Merged, "merged", false, "write a whole model with the adapter added in, which transformers loads with no PEFT")
	cmd.MarkFlagsMutuallyExclusive("merged", "with-encoder")
	cmd.Flags().StringVar(&options.Checkpoint, "checkpoint", "best", "best, last or an epoch's number")
	return cmd
}
