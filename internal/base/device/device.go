// Package device chooses, installs and opens the XLA plugin.
package device

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/base/fileio"
)

// The kinds of device, which are also the values of --device.
const (
	CPU  = "cpu"
	CUDA = "cuda"
)

// The variables that choose a device, and the precision of its products.
const (
	Env          = "CAPLAB_DEVICE"
	PrecisionEnv = "CAPLAB_PRECISION"
)

const (
	oldestDriver = 13000 // the version of CUDA, which came with driver 580
	oldestGPU    = 75    // CUDA 13 compiles for none before Turing
	// oldestBFloat16 is Ampere. On an older GPU, XLA rounds to bfloat16 only to widen it again.
	oldestBFloat16 = 80
)

// A Choice is a plugin, and the reason that it was picked.
type Choice struct {
	Kind      string `json:"kind"`
	Why       string `json:"why"`
	Path      string `json:"plugin"`
	Installed bool   `json:"installed"`
	plugin    plugin // zero for the user's own file
	driver    driver // zero where the CPU was asked for
}

// A machine is what the choice depends on.
type machine struct {
	platform  string // GOOS/GOARCH
	askDriver func() driver
}

// Choose resolves a request, which is "cpu", "cuda", a plugin's path, or empty
// for that in [Env] or else the best that this machine has. It installs nothing.
func Choose(request string) (Choice, error) {
	if standIn, ok := standIns.Load(request); ok {
		return Choice{Kind: CUDA, Why: "it stands in for one", Path: standIn.(*Client).Path, Installed: true}, nil
	}
	return machine{platform(), askDriver}.choose(cmp.Or(request, os.Getenv(Env)))
}

func platform() string { return runtime.GOOS + "/" + runtime.GOARCH }

func (m machine) choose(request string) (choice Choice, err error) {
	if choice = (Choice{Kind: request, Why: "asked for"}); request != CPU {
		choice.driver = m.askDriver()
	}
	switch obstacle := m.obstacle(choice.driver); {
	case request == CPU:
	case request != "" && request != CUDA:
		return chooseFile(request, choice.driver)
	case choice.driver.err != nil:
		return choice, choice.driver.err
	case obstacle != "" && request == CUDA:
		return choice, errors.New("device cuda was asked for, but " + obstacle + "; " + useCPU())
	case obstacle != "":
		choice.Kind, choice.Why = CPU, obstacle
	case choice.driver.version < oldestDriver:
		return choice, fmt.Errorf("NVIDIA's driver is for CUDA %d.%d, and caplab needs driver 580 or later; update it, or %s",
			choice.driver.version/1000, choice.driver.version%1000/10, useCPU())
	case request == "":
		choice.Kind, choice.Why = CUDA, "found "+choice.driver.gpus[0].Name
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

// obstacle says why no update would let caplab's CUDA plugin run on this machine, or is empty.
func (m machine) obstacle(d driver) string {
	if len(d.gpus) == 0 {
		return "no NVIDIA GPU is visible"
	} else if _, ok := plugins[CUDA+" "+m.platform]; !ok {
		return "caplab has no CUDA plugin for " + m.platform
	}
	return d.gpus[0].tooOld()
}

func (g GPU) tooOld() string {
	if g.Capability >= oldestGPU {
		return ""
	}
	return fmt.Sprintf("%s has compute capability %d.%d, and CUDA 13 needs 7.5", g.Name, g.Capability/10, g.Capability%10)
}

func chooseFile(path string, d driver) (Choice, error) {
	absolute, err := filepath.Abs(path)
	if err != nil || !fileio.IsFile(absolute) {
		return Choice{}, fmt.Errorf("device %q is not cpu, cuda or the path of a plugin file", path)
	}
	// A plugin's kind is known for certain only once it is open.
	return Choice{Kind: "plugin", Why: "asked for", Path: absolute, Installed: true, driver: d}, nil
}

func useCPU() string { return "use " + advice.For("--device cpu", `lab.Lab{Device: "cpu"}`) }
