package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/durable"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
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
			if err := e.Set(append([]string{"encoder.name=" + args[0], "encoder.grid=0", "encoder.precision=float32"}, set...)...); err != nil {
				return err
			}
			if e.Encoder.Name == experiment.ConvEncoder || e.Encoder.Grid > 0 || e.Encoder.Tune > 0 {
				return errors.New("embed gives the pooled vector of a pretrained encoder, so it takes no grid, no tuning and not conv")
			}
			if out != "" && filepath.Ext(out) != ".npy" {
				return fmt.Errorf("--out %s should end in .npy", out)
			}
			return a.withImages(cmd.Context(), args[1:], func(paths []string) error {
				all, err := a.pooled(cmd.Context(), e.Encoder, paths)
				if err == nil && out != "" {
					err = saveFeatures(out, all)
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
	device, err := nn.Open(ctx, a.lab.Device, a.lab.Status)
	if err != nil {
		return nil, err
	}
	e, err := encoder.Open(ctx, settings, a.lab.Status)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	rows, err := e.Cached(ctx, device, paths, a.lab.Status)
	all := make([]embedded, len(paths))
	for i := 0; i < len(paths) && err == nil; i++ {
		all[i].Image = paths[i]
		all[i].Pooled, err = rows.Floats(i)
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

func saveFeatures(path string, all []embedded) error {
	if i := slices.IndexFunc(all, func(e embedded) bool { return strings.ContainsAny(e.Image, "\r\n") }); i >= 0 {
		return fmt.Errorf("%q cannot be listed in an ids file, as its name has a line break", all[i].Image)
	}
	// The writer takes a matrix's shape from its type.
	row := reflect.ArrayOf(len(all[0].Pooled), reflect.TypeFor[float32]())
	matrix := reflect.MakeSlice(reflect.SliceOf(row), len(all), len(all))
	var ids strings.Builder
	for i, e := range all {
		reflect.Copy(matrix.Index(i), reflect.ValueOf(e.Pooled))
		ids.WriteString(e.Image + "\n")
	}
	if err := durable.Write(path, func(w io.Writer) error { return npy.Write(w, matrix.Interface()) }); err != nil {
		return err
	}
	return durable.Write(strings.TrimSuffix(path, ".npy")+".ids.txt", func(w io.Writer) error {
		_, err := io.WriteString(w, ids.String())
		return err
	})
}
