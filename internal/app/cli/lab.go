package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/app/jupyter"
	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/device"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/notebooks"
)

func (a *app) notebooks() *cobra.Command {
	var checkout string
	var installKernel, noBrowser bool
	var port uint16
	cmd := &cobra.Command{
		Use:   "lab [-- JUPYTER_FLAG...]",
		Short: "Open JupyterLab, with a Go kernel and the notebooks",
		Long: "Open JupyterLab, with a Go kernel and the notebooks, which are written to ./notebooks where they are missing.\n" +
			"The kernel is built in the cache, and so is JupyterLab unless it is on PATH.",
		Example: "  caplab lab\n  caplab lab --install-kernel",
	}
	cmd.Flags().BoolVar(&installKernel, "install-kernel", false, "only add the kernel to your own Jupyter and to VS Code")
	cmd.Flags().StringVar(&checkout, "checkout", "", "a clone of caplab, the `folder` from which cells import it (default the one that you are in, or a download)")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "print the address, and open nothing")
	cmd.Flags().Uint16Var(&port, "port", 0, "the server's port (default 8888, or the next that is free)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		kernel, err := a.kernel(cmd.Context(), checkout)
		if err != nil {
			return err
		}
		if installKernel {
			return a.installKernel(kernel)
		}
		if noBrowser {
			args = append(args, "--no-browser")
		}
		if port != 0 {
			args = append(args, fmt.Sprint("--port=", port))
		}
		return a.serveNotebooks(cmd.Context(), kernel, args)
	}
	return cmd
}

// kernel returns one whose cells see the runs, the cache and the device that this command does.
func (a *app) kernel(ctx context.Context, checkout string) (*jupyter.Kernel, error) {
	source, err := jupyter.Source(ctx, checkout, a.lab.Status)
	if err != nil {
		return nil, err
	}
	kernel, err := jupyter.NewKernel(ctx, source, a.lab.Status)
	if err != nil {
		return nil, err
	}
	kernel.Setenv(device.Env, a.lab.Device)
	kernel.Setenv(device.PrecisionEnv, string(a.lab.Precision))
	for name, path := range map[string]string{"CAPLAB_RUNS": a.lab.Runs, cache.Env: ""} {
		if path = cmp.Or(path, os.Getenv(name)); path != "" { // cells work in another folder
			if path, err = filepath.Abs(path); err != nil {
				return nil, err
			}
			kernel.Setenv(name, path)
		}
	}
	return kernel, nil
}

func (a *app) installKernel(kernel *jupyter.Kernel) error {
	data, err := jupyter.UserDataDir()
	if err != nil {
		return err
	}
	installed, err := kernel.Save(data)
	if err != nil {
		return err
	}
	fmt.Fprintf(a.lab.Status, "choose the kernel %q; to remove it, delete this folder:\n", kernel.DisplayName)
	return a.printPlace("kernel", installed)
}

func (a *app) serveNotebooks(ctx context.Context, kernel *jupyter.Kernel, args []string) error {
	runs, err := filepath.Abs(a.lab.Store().Dir())
	if err != nil {
		return err
	}
	kernel.Setenv("CAPLAB_RUNS", runs) // for a notebook in any folder
	j, err := jupyter.Find(ctx, kernel, a.lab.Status)
	if err != nil {
		return err
	}
	dir := filepath.Join(fileio.ProjectRoot(), fileio.Notebooks)
	if err := notebooks.Write(dir); err != nil {
		return err
	}
	if err := a.printPlace("notebooks", dir); err != nil {
		return err
	}
	if !signal.Ignored(syscall.SIGHUP) { // closing the terminal stops the kernels too, unless under nohup
		var stop func()
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	server := j.Lab(ctx, fileio.ProjectRoot(), fileio.Notebooks, args...)
	server.Stdout, server.Stderr = a.terminal, a.terminal             // its address is of no use without the token
	if err := jupyter.Serve(server); err != nil && ctx.Err() == nil { // Ctrl-C is how a server is meant to end
		return fmt.Errorf("JupyterLab stopped (%w); its own words are above", err)
	}
	return nil
}
