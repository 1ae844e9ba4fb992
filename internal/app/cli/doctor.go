package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/caplab/caplab/internal/app/rehearsal"
	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/device"
	"github.com/caplab/caplab/lib/nn"
)

// roomNeeded holds the CPU plugin, SigLIP, METEOR's data and Flickr8k's features.
const roomNeeded = 2 << 30

// A finding is one check's outcome. A fault's detail says how to mend it.
type finding struct {
	Check  string `json:"check"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

func found(check, detail string, fault error) finding {
	if fault != nil {
		return finding{check, false, fault.Error()}
	}
	return finding{check, true, detail}
}

func (a *app) doctor() *cobra.Command {
	var gpu string
	cmd := &cobra.Command{
		Use:   "doctor [--compile-for GPU [CASE...]]",
		Short: "Check the device, its plugin, the cache and the runs folder",
		Long: "Check the device, its plugin, the cache and the runs folder.\n" +
			"With --compile-for, compile every kind of program for a GPU that need not be here. The cases are\n" + strings.Join(rehearsal.Cases(), ", ") + ".",
		Example: "  caplab doctor\n  caplab doctor --device cuda\n  caplab doctor --compile-for h100 transformer lstm",
		RunE: func(cmd *cobra.Command, args []string) error {
			if gpu != "" {
				return a.compileFor(cmd.Context(), gpu, args)
			} else if err := arguments(0, 0)(cmd, args); err != nil {
				return err
			}
			system := fmt.Sprintf("%s/%s, %d cores, %s", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
			findings := slices.Concat([]finding{found("system", system, nil)}, a.checkDevice(cmd.Context()), []finding{checkCache(cmd.Context()), a.checkRuns()})
			var rows [][]string
			var faulty error
			for _, f := range findings {
				verdict := "ok"
				if !f.OK {
					verdict, faulty = "FAULT", errors.New("doctor found a fault")
				}
				rows = append(rows, []string{verdict, f.Check, f.Detail})
			}
			return errors.Join(emit(a, findings, func() error { return a.table(rows) }), faulty)
		},
	}
	cmd.Flags().StringVar(&gpu, "compile-for", "", "a `GPU`, which can be t4, a100 or h100, and with --devices several; this downloads the CUDA plugin and the cases' models")
	return cmd
}

// checkDevice tries the plugin if it is there, and does not install it.
func (a *app) checkDevice(ctx context.Context) []finding {
	choice, err := device.Choose(a.lab.Device)
	chosen := found("device", choice.Kind+": "+choice.Why, err)
	if err != nil {
		return []finding{chosen}
	}
	if !choice.Installed {
		return []finding{chosen, found("plugin", "not installed yet; the first command that needs it puts it at "+choice.Path, nil)}
	}
	return []finding{chosen, found("plugin", choice.Path+" starts, and multiplies matrices correctly", a.multiply(ctx))}
}

func (a *app) multiply(ctx context.Context) error {
	opened, err := nn.Open(ctx, a.lab.Device, a.lab.Status)
	if err != nil {
		return err
	}
	program := nn.NewProgram(opened, func(p *nn.Pass, in []*nn.Node) []*nn.Node { return []*nn.Node{p.Project(in[0], in[0])} })
	defer program.Close()
	product, err := program.Floats(nn.NewTensor([]float32{1, 2, 3, 4}, 2, 2))
	if err == nil && !slices.Equal(product, []float32{5, 11, 11, 25}) {
		err = fmt.Errorf("%s gave a wrong product, %v; try another --device", opened.Plugin(), product)
	}
	return err
}

func checkCache(ctx context.Context) finding {
	dir, err := cache.Dir()
	if err != nil {
		return found("cache", "", err)
	}
	var disk unix.Statfs_t
	if err := errors.Join(unix.Access(dir, unix.W_OK), unix.Statfs(dir, &disk)); err != nil {
		return found("cache", "", fmt.Errorf("cannot write to %s (%w); set %s to another folder", dir, err, cache.Env))
	}
	free := disk.Bavail * uint64(disk.Bsize)
	if free < roomNeeded {
		err = fmt.Errorf("%s has only %s free; try caplab cache prune, or set %s to another disk", dir, humanize.Bytes(free), cache.Env)
	}
	parts, partsErr := cache.Parts(ctx)
	return found("cache", fmt.Sprintf("%s holds %s, which caplab cache lists, and has %s free", dir, size(total(parts)), humanize.Bytes(free)), errors.Join(err, partsErr))
}

func (a *app) checkRuns() finding {
	dir := a.lab.Store().Dir()
	runs, err := a.lab.Store().List()
	if err != nil {
		return found("runs", "", fmt.Errorf("%w; move what is damaged out of %s", err, dir))
	}
	if err = unix.Access(dir, unix.W_OK); err != nil && !errors.Is(err, os.ErrNotExist) {
		return found("runs", "", fmt.Errorf("cannot write to %s (%w); pass --runs, or set CAPLAB_RUNS", dir, err))
	}
	return found("runs", fmt.Sprintf("%d in %s", len(runs), dir), nil)
}
