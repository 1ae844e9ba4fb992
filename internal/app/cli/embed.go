package cli

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/experiment"
)

type embedded struct {
	Image  string    `json:"image"`
	Pooled []float32 `json:"pooled"`
}

func (a *app) embed() *cobra.Command {
	var out string
	var set []string
	cmd := &cobra.Command{
		Use:     "embed ENCODER IMAGE_OR_DIR...",
		Short:   "Compute images' pooled features with a hub model, or a folder that holds one",
		Example: "  caplab embed google/siglip-base-patch16-224 photos/ --out features.npy",
		Args:    arguments(2, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			e := experiment.Default()
			if err := e.SetOnly([]string{"encoder.*"}, append([]string{"encoder.name=" + args[0], "encoder.grid=0", "encoder.precision=float32"}, set...)...); err != nil {
				return err
			}
			if e.Encoder.Name == experiment.ConvEncoder || e.Encoder.Grid > 0 || e.Encoder.Tune > 0 {
				return errors.New("embed gives the pooled vector of a pretrained encoder, so it takes no grid, no tuning and not conv")
			}
			if out != "" && filepath.Ext(out) != ".npy" {
				return fmt.Errorf("--out %s should end in .npy", out)
			}
			if out != "" {
				if err := output.CheckFolder(out); err != nil {
					return err
				}
			}
			paths, err := a.findImages(args[1:])
			if err != nil {
				return err
			}
			return withReadable(cmd.Context(), paths, func(paths []string) error {
				vectors, err := a.lab.Embed(cmd.Context(), e.Encoder, paths...)
				if err == nil && out != "" {
					err = vision.SavePrecomputed(cmd.Context(), out, paths, vectors, a.force)
				}
				if err != nil {
					return err
				}
				return a.printFeatures(paths, vectors, out)
			})
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "write `FILE.npy` and FILE.ids.txt, which data.features reads")
	setFlag(cmd, &set)
	return cmd
}

func (a *app) printFeatures(paths []string, vectors [][]float32, saved string) error {
	var all []embedded
	var rows [][]string
	for i, vector := range vectors {
		all = append(all, embedded{Image: paths[i], Pooled: vector})
		rows = append(rows, []string{paths[i], fmt.Sprintf("%d values, starting %.3f", len(vector), vector[:min(4, len(vector))])})
	}
	if saved != "" {
		rows = [][]string{{fmt.Sprintf("%s: %d × %d", saved, len(vectors), len(vectors[0]))}}
	}
	return emit(a, all, func() error { return a.table(rows) })
}
