package device

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gomlx/gomlx/backends"
	"github.com/gomlx/gomlx/backends/xla"
	"github.com/gomlx/gomlx/pkg/core/shapes"
)

// A target is a GPU as XLA's compiler needs to know it.
type target struct {
	GPU
	limits string // the rest of a GpuDeviceInfoProto
}

var targets = map[string]target{
	"t4": {GPU{"Tesla T4", 75, 15_600_000_000}, `
		core_count: 40 fpus_per_core: 64 clock_rate_ghz: 1.59 memory_bandwidth: 320064000000 l2_cache_size: 4194304
		threads_per_core_limit: 1024 shared_memory_per_block_optin: 65536 shared_memory_per_core: 65536`},
	"a100": {GPU{"NVIDIA A100-SXM4-40GB", 80, 42_300_000_000}, `
		core_count: 108 fpus_per_core: 64 clock_rate_ghz: 1.41 memory_bandwidth: 1555200000000 l2_cache_size: 41943040
		threads_per_core_limit: 2048 shared_memory_per_block_optin: 166912 shared_memory_per_core: 167936`},
	"h100": {GPU{"NVIDIA H100 80GB HBM3", 90, 85_000_000_000}, `
		core_count: 132 fpus_per_core: 128 clock_rate_ghz: 1.98 memory_bandwidth: 3352320000000 l2_cache_size: 52428800
		threads_per_core_limit: 2048 shared_memory_per_block_optin: 232448 shared_memory_per_core: 233472`},
}

// sharedLimits are those of every target.
const sharedLimits = `threads_per_warp: 32 threads_per_block_limit: 1024 shared_memory_per_block: 49152
	registers_per_block_limit: 65536 registers_per_core_limit: 65536
	block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535`

// config is a GpuTargetConfigProto as text, with the versions of the libraries in [cudaPlugin].
func (t target) config() string {
	return fmt.Sprintf(`platform_name: "CUDA" device_description_str: %q
		runtime_version { major: 13 } dnn_version_info { major: 9 minor: 25 patch: 1 }
		gpu_device_info { device_memory_size: %d cuda_compute_capability { major: %d minor: %d } %s %s }`,
		t.Name, t.Memory, t.Capability/10, t.Capability%10, t.limits, sharedLimits)
}

// A Compilation is what one program cost to compile, and the memory that a call of it would take.
type Compilation struct {
	Program string  `json:"program"`
	Seconds float64 `json:"seconds"`
	Memory  int64   `json:"memory"`
	// Fits says that the GPU has that much to give.
	Fits bool `json:"fits"`
}

// standIns has each stand-in's client, by its request.
var standIns sync.Map

// StandIn makes a device that passes for count GPUs which are not there, and returns the request that
// opens it. Each new program is compiled for that GPU and reported, but none is run: every result is
// zero, so the caller must keep them from the user's cache and runs.
func StandIn(ctx context.Context, name string, count int, status io.Writer, report func(Compilation)) (request string, err error) {
	target, ok := targets[name]
	if !ok {
		return "", fmt.Errorf("caplab cannot compile for %q; it knows %s", name, strings.Join(slices.Sorted(maps.Keys(targets)), ", "))
	}
	host, err := Open(ctx, CPU, count, status)
	if err != nil {
		return "", err
	}
	choice, err := machine{platform(), func() driver { return driver{gpus: []GPU{target.GPU}, version: oldestDriver} }}.choose(CUDA)
	if err != nil {
		return "", err
	}
	var compiler *loaded
	openMu.Lock()
	defer openMu.Unlock()
	if err := choice.load(ctx, status, func(l *loaded) error { // a first program has XLA read its flags
		compiler = l
		_, err := l.CompileFor(target.config(), 1, []byte("func.func @main(%x: tensor<f32>) -> tensor<f32> { return %x : tensor<f32> }"))
		return err
	}); err != nil {
		return "", err
	}
	var seen sync.Map
	standIn := &backend{Backend: host.Backend.(*backend).Backend, kind: CUDA, instead: func(name string, devices int, program []byte) error {
		if _, again := seen.LoadOrStore(sha256.Sum256(program), true); again {
			return nil
		}
		start := time.Now()
		memory, err := compiler.CompileFor(target.config(), devices, program)
		if err != nil {
			return fmt.Errorf("%s does not compile: %w", name, err)
		}
		report(Compilation{name, time.Since(start).Seconds(), memory, float64(memory) <= memoryFraction*float64(target.Memory)})
		return nil
	}}
	request = fmt.Sprintf("stand-in %p", standIn)
	standIns.Store(request, &Client{standIn, CUDA, choice.Path, target.GPU})
	return request, nil
}

// pretend hands the program to a stand-in's compiler, and returns one that gives zeros in its place.
func (b builder) pretend() (backends.Executable, error) {
	program, err := b.program().Build()
	if err != nil {
		return nil, err
	}
	zeros := zeros{host: b.owner.Backend, devices: max(len(hidden[[]int](b.Builder, "deviceAssignment")), 1)}
	for _, output := range hidden[[]*xla.Node](b.Main(), "outputs") {
		shape, err := b.OpShape(output)
		if err != nil {
			return nil, err
		}
		zeros.outputs = append(zeros.outputs, shape)
	}
	return zeros, b.owner.instead(b.Name(), zeros.devices, program)
}

type zeros struct {
	backends.Executable // whose other methods GoMLX does not call
	host                backends.Backend
	outputs             []shapes.Shape
	devices             int // each of which gets all of them
}

func (zeros) Finalize() {}

func (z zeros) Execute([]backends.Buffer, []bool, backends.DeviceNum) (buffers []backends.Buffer, err error) {
	buffers = make([]backends.Buffer, z.devices*len(z.outputs))
	for i, shape := range slices.Repeat(z.outputs, z.devices) {
		values := reflect.MakeSlice(reflect.SliceOf(shape.DType.GoType()), shape.Size(), shape.Size())
		if buffers[i], err = z.host.BufferFromFlatData(backends.DeviceNum(i/len(z.outputs)), values.Interface(), shape); err != nil {
			return nil, err
		}
	}
	return buffers, nil
}
