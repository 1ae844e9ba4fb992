package nn

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/device"
)

func TestADigestDoesNotDependOnTheKindOfDevice(t *testing.T) {
	cpu, err := Open(t.Context(), device.CPU, nil)
	require.NoError(t, err)
	layer := NewLinear(NewScope(0), crowded, 2)
	digest := func(d *Device) string {
		sum, err := NewProgram(d, func(p *Pass, in []*Node) []*Node { return []*Node{layer.Forward(p, in[0])} }).
			Digest(NewTensor(make([]float32, crowded), 1, crowded))
		require.NoError(t, err)
		return sum
	}
	require.Equal(t, digest(cpu), digest(&Device{&device.Client{Backend: cpu.client.Backend, Kind: device.CUDA}, 2, BFloat16}))
}
