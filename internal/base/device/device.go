// Package device chooses, installs and opens the XLA plugin.
package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gomlx/go-xla/pkg/pjrt"
	"github.com/gomlx/gomlx/backends"
	"github.com/gomlx/gomlx/backends/xla"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/base/fileio"
)

// The kinds of device, which are also the values of --device.
const (
	CPU  = "cpu"
	CUDA = "cuda"
)

// Env names the variable that chooses a device.
const Env = "CAPLAB_DEVICE"

// A Choice is a plugin, and the reason that it was picked.
type Choice struct {
	Kind      string `json:"kind"`
	Why       string `json:"why"`
	Path      string `json:"plugin"`
	Installed bool   `json:"installed"`
	plugin    plugin // zero for the user's own file
}

// A machine is what the choice depends on.
type machine struct {
	platform string // GOOS/GOARCH
	nvidia   bool
}

// Choose resolves a request, which is "cpu", "cuda", a plugin's path, or empty
// for that in [Env] or else the best that this machine has. It installs nothing.
func Choose(request string) (Choice, error) {
	return machine{runtime.GOOS + "/" + runtime.GOARCH, hasNvidiaGPU()}.choose(cmp.Or(request, os.Getenv(Env)))
}

func (m machine) choose(request string) (Choice, error) {
	choice := Choice{Kind: request, Why: "asked for"}
	switch {
	case request == "" && m.nvidia:
		choice = Choice{Kind: CUDA, Why: "an NVIDIA GPU is present"}
	case request == "":
		choice = Choice{Kind: CPU, Why: "no NVIDIA GPU is present"}
	case request == CUDA && !m.nvidia:
		return choice, errors.New("device cuda was asked for, but there is no NVIDIA GPU or its driver is not loaded; check nvidia-smi, or " + useCPU())
	case request != CPU && request != CUDA:
		return chooseFile(request)
	}
	var ok bool
	if choice.plugin, ok = plugins[choice.Kind+" "+m.platform]; !ok {
		return choice, fmt.Errorf("caplab cannot install a %s plugin for %s; set %s to another device, or to a PJRT plugin's path (on Windows, use WSL2)",
			choice.Kind, m.platform, advice.For("--device", "lab.Lab's Device"))
	}
	dir, err := choice.plugin.dir()
	choice.Path = filepath.Join(dir, choice.plugin.library)
	choice.Installed = fileio.IsFile(choice.Path)
	return choice, err
}

func chooseFile(path string) (Choice, error) {
	absolute, err := filepath.Abs(path)
	if err != nil || !fileio.IsFile(absolute) {
		return Choice{}, fmt.Errorf("device %q is not cpu, cuda or the path of a plugin file", path)
	}
	// A plugin's kind is known for certain only once it is open.
	return Choice{Kind: "plugin", Why: "asked for", Path: absolute, Installed: true}, nil
}

// Open installs the chosen plugin if it is missing or damaged, and starts it. It
// settles c.Kind for a plugin that was given by its path.
func (c *Choice) Open(ctx context.Context, status io.Writer) (backends.Backend, error) {
	if c.plugin.name != "" {
		if err := c.plugin.install(ctx, status); err != nil {
			return nil, err
		}
		c.Installed = true
	}
	flags, err := c.flags(ctx)
	if err != nil {
		return nil, err
	}
	started, err := withFlags(flags, c.start)
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return nil, fmt.Errorf("cannot start the XLA plugin %s (%s); %s", c.Path, cause, c.cure())
	}
	return &backend{started, c.Kind}, nil
}

func (c *Choice) start() (*xla.Backend, error) {
	if strings.Contains(c.Path, ",") {
		return nil, errors.New("GoMLX cannot take a path that holds a comma")
	}
	// go-xla's checks expect its own installer's layout, and warn about any other.
	if err := os.Setenv("GOPJRT_CUDA_CHECKS", "no"); err != nil {
		return nil, err
	}
	library, err := pjrt.GetPlugin(c.Path)
	if err != nil {
		return nil, err
	}
	if c.Kind != CPU && c.Kind != CUDA {
		probe, err := library.NewClient(nil)
		if err != nil {
			return nil, err
		}
		c.Kind = probe.Platform()
		if err := probe.Destroy(); err != nil {
			return nil, err
		}
	}
	switch c.Kind {
	case CPU:
		return xla.NewWithOptions(c.Path+",shared_buffers", nil)
	case CUDA:
		// XLA would otherwise claim most of the GPU, and lock out a second notebook.
		return xla.NewWithOptions(c.Path, pjrt.NamedValuesMap{"preallocate": false})
	}
	return xla.NewWithOptions(c.Path, nil)
}

func (c *Choice) cure() string {
	if c.Kind == CUDA {
		return "CUDA 13 needs NVIDIA driver 580 or later; update it, or " + useCPU()
	}
	if c.Kind == CPU && c.plugin.name != "" {
		dir, _ := c.plugin.dir() // it was found when the plugin was chosen
		return "delete " + dir + " to install it afresh"
	}
	return "check that it is a PJRT plugin built for this machine"
}

// hasNvidiaGPU looks for the driver's device files, or for the library through
// which WSL2 shares Windows' driver.
func hasNvidiaGPU() bool {
	devices, _ := filepath.Glob("/dev/nvidia[0-9]*") // the pattern is well formed
	return len(devices) > 0 || fileio.IsFile("/usr/lib/wsl/lib/libcuda.so.1")
}

func useCPU() string { return "use " + advice.For("--device cpu", `lab.Lab{Device: "cpu"}`) }
