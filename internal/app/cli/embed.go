package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/base/imagefile"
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
			paths, err := imagefile.Expand(args[1:])
			if err != nil {
				return err
			}
			return withReadable(cmd.Context(), paths, func(paths []string) error {
				all, err := a.pooled(cmd.Context(), e.Encoder, paths)
				if err == nil && out != "" {
					err = a.saveFeatures(cmd.Context(), out, all)
				}
				if err != nil {
					return err
				}
				return emit(a, all, func() error { return a.printFeatures(all, out) })
			})
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "write `FILE.npy` and FILE.ids.txt, which data.features reads")
	setFlag(cmd, &set)
	return cmd
}

func (a *app) pooled(ctx context.Context, settings experiment.Encoder, paths []string) ([]embedded, error) {
	vectors, err := a.lab.Embed(ctx, settings, paths...)
	all := make([]embedded, len(vectors))
	for i, vector := range vectors {
		all[i] = embedded{paths[i], vector}
	}
	return all, err
}

func (a *app) printFeatures(all []embedded, saved string) error {
	if saved != "" {
		return a.table([][]string{{fmt.Sprintf("%s: %d × %d", saved, len(all), len(all[0].Pooled))}})
	}
	var rows [][]string
	for _, e := range all {
		rows = append(rows, []string{e.Image, fmt.Sprintf("%d values, starting %.3f", len(e.Pooled), e.Pooled[:min(4, len(e.Pooled))])})
	}
	return a.table(rows)
}

func (a *app) saveFeatures(ctx context.Context, path string, all []embedded) error {
	ids, vectors := make([]string, len(all)), make([][]float32, len(all))
	for i, e := range all {
		ids[i], vectors[i] = e.Image, e.Pooled
	}
	return vision.SavePrecomputed(ctx, path, ids, vectors, a.force)
}
