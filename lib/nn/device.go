package nn

import (
	"context"
	"io"
	"sync"

	"github.com/gomlx/gomlx/backends"

	"github.com/caplab/caplab/internal/device"
)

// A Device is a running XLA plugin.
type Device struct {
	backend backends.Backend
	choice  device.Choice
}

var (
	devicesMu sync.Mutex
	devices   = map[string]*Device{} // by plugin path; a plugin cannot be unloaded
)

// Open starts "cpu", "cuda" or the PJRT plugin at a path. An empty request
// means CUDA where there is an NVIDIA GPU, and else the CPU. The first use
// installs the plugin, and reports that on status, which may be nil. If the
// chosen device does not start, Open fails: it never tries another.
func Open(ctx context.Context, request string, status io.Writer) (*Device, error) {
	choice, err := device.Choose(request)
	if err != nil {
		return nil, err
	}
	devicesMu.Lock()
	defer devicesMu.Unlock()
	if devices[choice.Path] == nil {
		backend, err := choice.Open(ctx, status)
		if err != nil {
			return nil, err
		}
		devices[choice.Path] = &Device{backend, choice}
	}
	return devices[choice.Path], nil
}

// Kind is the plugin's platform, such as "cpu" or "cuda".
func (d *Device) Kind() string { return d.choice.Kind }

// Plugin is the path of the plugin's file.
func (d *Device) Plugin() string { return d.choice.Path }
