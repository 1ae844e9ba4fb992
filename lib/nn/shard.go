package nn

import (
	"slices"

	"github.com/gomlx/gomlx/backends"
	"github.com/gomlx/gomlx/pkg/core/distributed"
	"github.com/gomlx/gomlx/pkg/core/graph"
)

// Sharded has the program share out its work where there are several devices, and returns it.
// Each gets a part of every input whose first axis divides among them, and all of each
// parameter. XLA adds the exchanges that make the results those of one device.
func (p *Program) Sharded() *Program {
	p.sharded = true
	return p
}

// A sharding is how a pass lies over the devices. It is zero on one device.
type sharding struct {
	devices int
	whole   *distributed.ShardingSpec   // of parameters and outputs
	inputs  []*distributed.ShardingSpec // of the caller's
}

// shard spreads a new graph over devices, along an axis of its inputs, unless none of them divides.
func shard(g *graph.Graph, devices, axis int, inputs []*Tensor) (s sharding) {
	divides := func(t *Tensor) bool { return t.Rank() > axis && t.Shape().Dim(axis)%devices == 0 }
	if devices == 1 || !slices.ContainsFunc(inputs, divides) {
		return s
	}
	const name = "batch"
	mesh, numbers := must(distributed.NewDeviceMesh([]int{devices}, []string{name})), make([]backends.DeviceNum, devices)
	for i := range numbers {
		numbers[i] = backends.DeviceNum(i)
	}
	check(g.SetAutoSharding(mesh))
	check(g.SetDeviceAssignment(numbers))
	s = sharding{devices: devices, whole: distributed.NewReplicatedShardingSpec(mesh)}
	for _, input := range inputs {
		spec := s.whole
		if divides(input) {
			axes := make([]distributed.AxisSpec, input.Rank())
			axes[axis] = distributed.AxisSpec{name}
			spec = must(distributed.NewShardingSpec(mesh, axes...))
		}
		s.inputs = append(s.inputs, spec)
	}
	return s
}

func (s sharding) input(i int) *distributed.ShardingSpec {
	if s.inputs == nil {
		return nil
	}
	return s.inputs[i]
}

// split returns each device's part of the input at an index, which the caller frees.
func (s sharding) split(i int, input *Tensor) (parts []*Tensor) {
	if s.inputs[i] != s.whole {
		return must(distributed.ShardTensor(s.inputs[i], input)).Shards()
	}
	for range s.devices {
		parts = append(parts, must(input.LocalClone()))
	}
	return parts
}

// replicas are one value, on each of the first few devices.
type replicas struct{ each []*Tensor }

// on returns the value on a device, to which it is copied when it is first wanted there.
func (r *replicas) on(backend backends.Backend, device int) *Tensor {
	for len(r.each) <= device {
		r.each = append(r.each, must(r.each[0].OnDeviceClone(backend, backends.DeviceNum(len(r.each)))))
	}
	return r.each[device]
}

func free(values ...*replicas) {
	for _, value := range values {
		if value != nil {
			Free(value.each...)
		}
	}
}
