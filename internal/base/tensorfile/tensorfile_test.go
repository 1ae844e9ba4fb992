package tensorfile

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/nlpodyssey/safetensors"
	"github.com/stretchr/testify/require"
)

func vector(t testing.TB, values ...float32) map[string]safetensors.TensorView {
	data, err := binary.Append(nil, binary.LittleEndian, values)
	require.NoError(t, err)
	view, err := safetensors.NewTensorView(safetensors.F32, []uint64{uint64(len(values))}, data)
	require.NoError(t, err)
	return map[string]safetensors.TensorView{"x": view}
}

func TestEveryFlippedBitIsRefusedByName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "best.safetensors")
	require.NoError(t, Write(path, vector(t, 1, 2, 3), map[string]string{"step": "12"}))
	file, err := Open(path)
	require.NoError(t, err)
	require.True(t, Verified(file.Notes))
	require.Equal(t, "12", file.Notes["step"])
	file.Close()

	sound, err := os.ReadFile(path)
	require.NoError(t, err)
	_, err = safetensors.Deserialize(sound)
	require.NoError(t, err, "other programs must be able to read it")
	for bit := range 8 * len(sound) {
		flipped := slices.Clone(sound)
		flipped[bit/8] ^= 1 << (bit % 8)
		require.ErrorContains(t, (&File{Path: path, content: flipped}).parse(), "best.safetensors is damaged", "bit %d", bit)
	}
}

func TestAFileWithNoChecksumOpensButMustBeFinite(t *testing.T) {
	for _, value := range []float64{2, math.NaN(), math.Inf(-1)} {
		content, err := safetensors.Serialize(vector(t, 1, float32(value)), nil)
		require.NoError(t, err)
		file := &File{Path: "old.safetensors", content: content}
		require.NoError(t, file.parse())
		require.False(t, Verified(file.Notes))
		tensor, _ := file.Tensor("x")
		values := make([]float32, tensor.Len())
		if err := tensor.Read(values); value == 2 {
			require.NoError(t, err)
			require.Equal(t, []float32{1, 2}, values)
		} else {
			require.EqualError(t, err, "old.safetensors is damaged: tensor x holds NaN or infinity")
		}
	}
}
