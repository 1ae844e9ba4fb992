package jupyter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/caplab/caplab/internal/base/cache"
)

const labVersion = "4.6.6"

// A Jupyter is an installation that has JupyterLab, and knows the kernel.
type Jupyter struct {
	path string
	env  []string
}

// Find returns the Jupyter on PATH if that has JupyterLab, and otherwise one of
// our own. The kernel is added for its commands only.
func Find(ctx context.Context, kernel *Kernel, status io.Writer) (*Jupyter, error) {
	home, err := cache.Dir("jupyter")
	if err != nil {
		return nil, err
	}
	key, err := cache.Key(kernel) // two projects may be open at once
	if err != nil {
		return nil, err
	}
	kernels := filepath.Join(home, "kernels", key[:12])
	if _, err := kernel.Save(kernels); err != nil {
		return nil, err
	}
	if others := os.Getenv("JUPYTER_PATH"); others != "" {
		kernels += string(os.PathListSeparator) + others
	}
	j := &Jupyter{path: "jupyter", env: []string{"JUPYTER_PATH=" + kernels, "JUPYTERLAB_WORKSPACES_DIR=" + filepath.Join(home, "workspaces")}}
	if _, err := run(ctx, "", nil, j.path, "lab", "--version"); err == nil {
		return j, nil
	}
	environment := filepath.Join(home, "lab-"+labVersion)
	j.path = filepath.Join(environment, "bin", "jupyter")
	j.env = append(j.env, "JUPYTER_CONFIG_DIR="+filepath.Join(home, "config"), "JUPYTER_DATA_DIR="+filepath.Join(home, "data"))
	// A virtual environment cannot be renamed, so a file beside it says that it is whole.
	return j, cache.Build(ctx, environment+".installed", func(io.Writer) error { return install(ctx, environment, status) })
}

func install(ctx context.Context, environment string, status io.Writer) error {
	if _, err := exec.LookPath("python3"); err != nil {
		return errors.New("notebooks need JupyterLab or Python 3, and neither is on PATH")
	}
	fmt.Fprintf(status, "installing JupyterLab %s in %s, once\n", labVersion, environment)
	if _, err := run(ctx, "", nil, "python3", "-m", "venv", "--clear", environment); err != nil {
		return fmt.Errorf("%w; on Debian and Ubuntu, install python3-venv", err)
	}
	_, err := run(ctx, "", nil, filepath.Join(environment, "bin", "python"), "-m", "pip", "install", "--quiet", "--no-cache-dir", "--no-compile", "jupyterlab=="+labVersion)
	return err
}

// Command returns one of Jupyter's commands, such as nbconvert. When ctx ends
// it is asked to stop, so that it takes its kernels with it.
func (j *Jupyter) Command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, j.path, args...)
	command.Env = append(os.Environ(), j.env...)
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(syscall.SIGTERM) }, 20*time.Second
	return command
}

// Lab returns the command that serves a project's folder, at its notebooks. The
// server keeps Jupyter's defaults: this machine only, and a token.
func (j *Jupyter) Lab(ctx context.Context, root, notebooks string, extra ...string) *exec.Cmd {
	args := []string{"lab", "--ServerApp.root_dir=" + root, "--LabApp.default_url=/lab/tree/" + notebooks}
	if os.Geteuid() == 0 { // as in a container
		args = append(args, "--allow-root")
	}
	return j.Command(ctx, slices.Concat(args, extra)...)
}
