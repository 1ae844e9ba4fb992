package nn

import (
	"context"
	"fmt"
	"io"

	"github.com/caplab/caplab/internal/base/device"
)

// A Device is a running XLA plugin.
type Device struct {
	client    *device.Client
	count     int
	precision Precision
}

// A Precision is that of the operands of a layer's matrix products. Weights,
// sums and all else stay in float32.
type Precision string

// A GPU of compute capability 8.0 or later starts in BFloat16, and any other device in Float32.
const (
	Float32  Precision = "float32"
	BFloat16 Precision = "bfloat16"
)

const maxDevices = 64

// Open starts "cpu", "cuda" or the PJRT plugin at a path. An empty request
// means $CAPLAB_DEVICE, or else CUDA where there is an NVIDIA GPU, or else the
// CPU. The first use installs the plugin, and reports that on status, which may
// be nil. If the chosen device does not start, Open fails: it never tries another.
func Open(ctx context.Context, request string, status io.Writer) (*Device, error) {
	return OpenSeveral(ctx, request, 1, status)
}

// OpenSeveral is [Open] for the plugin's first count devices, as one. A program
// that is [Program.Sharded] runs on them all, and any other on the first.
func OpenSeveral(ctx context.Context, request string, count int, status io.Writer) (*Device, error) {
	if count < 1 || count > maxDevices {
		return nil, fmt.Errorf("the number of devices is %d, and should be from 1 to %d", count, maxDevices)
	}
	client, err := device.Open(ctx, request, count, status)
	if err != nil {
		return nil, err
	} else if client.HasBFloat16() {
		return &Device{client, count, BFloat16}, nil
	}
	return &Device{client, count, Float32}, nil
}

// Kind is the plugin's platform, such as "cpu" or "cuda".
func (d *Device) Kind() string { return d.client.Kind }

// IsCPU reports whether the device is the processor itself, and not an accelerator.
func (d *Device) IsCPU() bool { return d.Kind() == device.CPU }

// Plugin is the path of the plugin's file.
func (d *Device) Plugin() string { return d.client.Path }

// Count is the number of devices that share a sharded program.
func (d *Device) Count() int { return d.count }

// Memory is the bytes that each of its GPUs has free just now, and 0 for a device of another kind.
func (d *Device) Memory() int64 { return d.client.FreeMemory(d.count) }

// Precision is that in which the device multiplies.
func (d *Device) Precision() Precision { return d.precision }

// In returns the same device, multiplying in another precision.
func (d *Device) In(precision Precision) *Device { return &Device{d.client, d.count, precision} }

// Upload copies tensors to the device ahead of the call that needs them, which
// another goroutine can then make without waiting. Among several devices it is the
// call that decides where each part goes, so then it does nothing.
func (d *Device) Upload(list ...*Tensor) error {
	for i := 0; i < len(list) && d.count == 1; i++ {
		if err := list[i].MaterializeOnDevice(d.client.Backend, true, 0); err != nil {
			return err
		}
	}
	return nil
}
