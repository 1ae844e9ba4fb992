package nn

import (
	"context"
	"io"
	"sync"

	"github.com/gomlx/gomlx/backends"

	"github.com/caplab/caplab/internal/base/device"
)

// A Device is a running XLA plugin.
type Device struct {
	backend   backends.Backend
	choice    device.Choice
	precision Precision
}

// A Precision is that of the operands of a layer's matrix products. Weights,
// sums and all else stay in float32.
type Precision string

// A GPU starts in BFloat16, and any other device in Float32.
const (
	Float32  Precision = "float32"
	BFloat16 Precision = "bfloat16"
)

var (
	devicesMu sync.Mutex
	devices   = map[string]*Device{} // by plugin path; a plugin cannot be unloaded
)

// Open starts "cpu", "cuda" or the PJRT plugin at a path. An empty request
// means $CAPLAB_DEVICE, or else CUDA where there is an NVIDIA GPU, or else the
// CPU. The first use installs the plugin, and reports that on status, which may
// be nil. If the chosen device does not start, Open fails: it never tries another.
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
		devices[choice.Path] = &Device{backend, choice, Float32}
		if choice.Kind == device.CUDA {
			devices[choice.Path].precision = BFloat16
		}
	}
	return devices[choice.Path], nil
}

// Kind is the plugin's platform, such as "cpu" or "cuda".
func (d *Device) Kind() string { return d.choice.Kind }

// Plugin is the path of the plugin's file.
func (d *Device) Plugin() string { return d.choice.Path }

// Precision is that in which the device multiplies.
func (d *Device) Precision() Precision { return d.precision }

// In returns the same device, multiplying in another precision.
func (d *Device) In(precision Precision) *Device { return &Device{d.backend, d.choice, precision} }

// Upload copies tensors to the device ahead of the call that needs them, which
// another goroutine can then make without waiting.
func (d *Device) Upload(list ...*Tensor) error {
	for _, t := range list {
		if err := t.MaterializeOnDevice(d.backend, true, 0); err != nil {
			return err
		}
	}
	return nil
}
