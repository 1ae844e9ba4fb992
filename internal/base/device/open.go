package device

import (
	"context"
	"fmt"
	"io"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/gomlx/go-xla/pkg/pjrt"
	"github.com/gomlx/gomlx/backends"
	"github.com/gomlx/gomlx/backends/xla"
	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/shirou/gopsutil/v4/cpu"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/base/xlaplugin"
)

// A Client is a running plugin, with one device or more.
type Client struct {
	Backend    backends.Backend
	Kind, Path string
	// GPU is the first, and is zero for a device of another kind.
	GPU GPU
}

// HasBFloat16 reports whether the device is a GPU that multiplies bfloat16 as it is.
func (c *Client) HasBFloat16() bool { return c.GPU.Capability >= oldestBFloat16 }

// A loaded is a plugin that is in this process for good.
type loaded struct {
	*xlaplugin.Plugin
	flags  string  // the XLA_FLAGS that it read
	client *Client // the one with the most devices so far
}

var (
	openMu  sync.Mutex
	library = map[string]*loaded{} // by path
)

// Open resolves a request as [Choose] does, installs the plugin if it is missing or
// damaged, and returns a client with at least count devices. status may be nil.
func Open(ctx context.Context, request string, count int, status io.Writer) (*Client, error) {
	if standIn, ok := standIns.Load(request); ok {
		return standIn.(*Client), nil
	}
	choice, err := Choose(request)
	if err != nil {
		return nil, err
	}
	openMu.Lock()
	defer openMu.Unlock()
	if l := library[choice.Path]; l != nil && l.client != nil && l.client.Backend.NumDevices() >= count {
		return l.client, nil
	}
	if choice.Kind == CPU && len(choice.driver.gpus) > 0 && status != nil {
		progress.Logger(status).Warn("using the CPU, since " + choice.Why)
	}
	if choice.Kind == CUDA {
		if err := choice.checkGPUs(count); err != nil {
			return nil, err
		}
	}
	var client *Client
	err = choice.load(ctx, status, func(l *loaded) (err error) {
		if client, err = choice.start(ctx, l, count); err == nil {
			l.client = client
		}
		return err
	})
	if err == nil && client.Backend.NumDevices() < count {
		err = fmt.Errorf("%d devices were asked for, and %s has %d", count, choice.Path, client.Backend.NumDevices())
	}
	return client, err
}

func (c Choice) checkGPUs(count int) error {
	if visible := len(c.driver.gpus); visible < count {
		return fmt.Errorf("%d devices were asked for, and NVIDIA's driver shows %d", count, visible)
	}
	for _, gpu := range c.driver.gpus[:count] {
		if why := gpu.tooOld(); why != "" {
			return fmt.Errorf("%s; leave it out with CUDA_VISIBLE_DEVICES", why)
		}
	}
	return nil
}

// load installs and loads the plugin if need be, and calls use while its flags are set. It needs openMu.
func (c Choice) load(ctx context.Context, status io.Writer, use func(*loaded) error) error {
	if c.plugin.name != "" {
		if err := c.plugin.install(ctx, status); err != nil {
			return err
		}
	}
	flags, err := c.flags(ctx)
	if err != nil {
		return err
	}
	err = withFlags(flags, func(all string) error {
		if library[c.Path] == nil {
			plugin, err := xlaplugin.Load(c.Path, c.libraries()...)
			if err != nil {
				return err
			}
			library[c.Path] = &loaded{Plugin: plugin, flags: all}
		}
		return use(library[c.Path])
	})
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return fmt.Errorf("cannot start the XLA plugin %s (%s); %s", c.Path, cause, c.cure())
	}
	return nil
}

func (c Choice) start(ctx context.Context, l *loaded, count int) (_ *Client, err error) {
	client := &Client{Kind: c.Kind, Path: c.Path}
	if c.Kind != CPU && c.Kind != CUDA {
		if client.Kind, err = kindOf(l.Name); err != nil {
			return nil, err
		}
	}
	if client.Kind == CUDA && len(c.driver.gpus) > 0 {
		client.GPU = c.driver.gpus[0]
	}
	started, err := xla.NewWithOptions(clientOptions(l.Name, client.Kind, count))
	if err != nil {
		return nil, err
	}
	// XLA reads its flags once, by the time that it first compiles. So that must be now, and not from the store.
	address := reflect.ValueOf(hidden[*pjrt.Client](started, "client")).Elem().FieldByName("client").Elem().FieldByName("c").Pointer()
	l.Attach(address, nil)
	result, err := graph.ExecOnce(started, func(g *graph.Graph) *graph.Node { return graph.Const(g, float32(0)) })
	if err != nil {
		return nil, err
	}
	if !strings.Contains(l.flags, "xla_dump") { // which asks to see the compiler at work
		setting, err := c.setting(ctx, l.flags, started.DeviceDescription(0))
		if err != nil {
			return nil, err
		}
		l.Attach(address, &xlaplugin.Store{Setting: setting})
	}
	client.Backend = &backend{Backend: started, kind: client.Kind}
	return client, result.FinalizeAll()
}

func kindOf(name string) (string, error) {
	plugin, err := pjrt.GetPlugin(name)
	if err != nil {
		return "", err
	} else if _, ok := plugin.Attributes()["cuda_version"]; ok { // a client with no options would claim most of every GPU
		return CUDA, nil
	}
	probe, err := plugin.NewClient(nil)
	if err != nil {
		return "", err
	}
	return probe.Platform(), probe.Destroy()
}

// memoryFraction is the most of a GPU's that XLA may take.
const memoryFraction = 0.95

// copyBuffersEnv has a CPU copy tensors to and from its device, as a GPU must, so that tests take that path.
const copyBuffersEnv = "CAPLAB_TEST_COPY_BUFFERS"

func clientOptions(name, kind string, count int) (config string, options pjrt.NamedValuesMap) {
	switch kind {
	case CPU:
		if count > 1 {
			options = pjrt.NamedValuesMap{"cpu_device_count": int64(count)}
		}
		if os.Getenv(copyBuffersEnv) != "" {
			return name + ",noshared_buffers", options
		}
		return name + ",shared_buffers", options
	case CUDA:
		visible := make([]int64, count)
		for i := range visible {
			visible[i] = int64(i)
		}
		// XLA would otherwise open every GPU, claim three quarters of each at once, and never use more.
		return name, pjrt.NamedValuesMap{"visible_devices": visible, "preallocate": false, "memory_fraction": float32(memoryFraction)}
	}
	return name, nil
}

// setting names all that compiled code depends on besides its program, since unlike machines often share a home folder.
func (c Choice) setting(ctx context.Context, flags, description string) (string, error) {
	build, err := cache.Hashes(ctx, c.Path)
	if err != nil {
		return "", err
	}
	processors, err := cpu.InfoWithContext(ctx)
	if err != nil || len(processors) == 0 {
		return "", fmt.Errorf("cannot tell what the processor is: %w", err)
	}
	first := processors[0]
	// XLA's CPU code is cut into as many parts as there are cores.
	return fmt.Sprintln(build, flags, description, runtime.GOARCH, runtime.NumCPU(), first.VendorID, first.Family, first.Model, first.ModelName,
		slices.Sorted(slices.Values(first.Flags)), c.driver.version, slices.Compact(slices.Clone(c.driver.gpus))), nil
}

func (c Choice) cure() string {
	if c.Kind == CUDA {
		return "check nvidia-smi, or " + useCPU()
	}
	if c.Kind == CPU && c.plugin.name != "" {
		dir, _ := c.plugin.dir() // it was found when the plugin was chosen
		return "delete " + dir + " to install it afresh"
	}
	return "check that it is a PJRT plugin built for this machine"
}
