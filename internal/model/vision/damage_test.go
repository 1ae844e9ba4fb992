package vision

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/nlpodyssey/safetensors"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/experiment"
)

func TestADamagedFeatureIsComputedAgain(t *testing.T) {
	device, entries := emptyCache(t)
	settings, paths := tinyModel(t, "clip", 1), photos(t, 1)
	e, rows := cached(t, device, settings, paths)
	want, entry := floats(t, rows, 0), entries()[0]
	sound, err := os.ReadFile(entry)
	require.NoError(t, err)
	for at := range sound {
		flipped := slices.Clone(sound)
		flipped[at] ^= 1 << (at % 8)
		require.NoError(t, os.WriteFile(entry, flipped, 0o644))
		if _, err := rows.Floats(0); at >= 4 { // the first checksum serves only those who want no grid
			require.ErrorContains(t, err, entry+" have been damaged")
		}
		again, err := e.Cached(t.Context(), device, paths, nil)
		require.NoError(t, err)
		require.Equal(t, want, floats(t, again, 0))
	}

	sound[10] ^= 0x40 // in the pooled vector
	require.NoError(t, os.WriteFile(entry, sound, 0o644))
	settings.Grid = 0
	_, pooled := cached(t, device, settings, paths)
	require.InDeltaSlice(t, want[:6], floats(t, pooled, 0), 1e-5)
}

func TestFeaturesThatAreNotFiniteAreNeverReturned(t *testing.T) {
	device, entries := emptyCache(t)
	for _, c := range []struct {
		weight          float64
		precision, want string
	}{
		{math.NaN(), "float32", "model.safetensors is damaged: tensor embedder.embedder.normalization.bias holds NaN or infinity"},
		{3e38, "float32", "hold NaN or infinity; its weights may be damaged"},
		{1e12, "float16", "set encoder.precision=float32"},
	} {
		dir := copyOf(t, "folders/resnet-gelu")
		content, err := os.ReadFile(filepath.Join(dir, weightsFile))
		require.NoError(t, err)
		stored, err := safetensors.Deserialize(content)
		require.NoError(t, err)
		bias, _ := stored.Tensor("embedder.embedder.normalization.bias")
		_, err = binary.Encode(bias.Data(), binary.LittleEndian, slices.Repeat([]float32{float32(c.weight)}, len(bias.Data())/4))
		require.NoError(t, err)
		testenv.Write(t, dir, weightsFile, content)

		e, err := Open(t.Context(), experiment.Encoder{Name: dir, Precision: c.precision}, nil)
		require.NoError(t, err)
		_, err = e.Cached(t.Context(), device, photos(t, 1), nil)
		e.Close()
		require.ErrorContains(t, err, c.want, c)
		require.Empty(t, entries())
	}
}
