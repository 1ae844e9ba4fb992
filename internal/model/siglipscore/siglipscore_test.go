package siglipscore

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/nn"
)

func TestItAgreesWithTransformers(t *testing.T) {
	golden, err := fileio.ReadJSON[struct {
		Cases []struct {
			Image, Caption string
			IDs            []int32
			Cosine         float64
		}
	}](testenv.Shared(t, "golden/siglip-score.json"))
	require.NoError(t, err)
	u, _, err := openFiles(t.Context(), nil)
	require.NoError(t, err)
	var paths, captions []string
	for _, c := range golden.Cases {
		require.Equal(t, c.IDs, tokenize(u, c.Caption), c.Caption)
		paths, captions = append(paths, testenv.Shared(t, filepath.Join("data/flickr8k/Images", c.Image))), append(captions, c.Caption)
	}
	cosines, err := Scorer{Device: "cpu"}.Cosines(t.Context(), paths, captions)
	require.NoError(t, err)
	var errors []float64
	for i, c := range golden.Cases {
		errors = append(errors, max(cosines[i]-c.Cosine, c.Cosine-cosines[i]))
	}
	slices.Sort(errors)
	t.Logf("the median error is %.4f, and the largest %.4f", errors[len(errors)/2], slices.Max(errors))
	require.Less(t, errors[len(errors)/2], 0.005)
	require.Less(t, slices.Max(errors), 0.02, "JPEG decoders differ")

	t.Log("no text spells a special token, and a character with no piece is its bytes")
	require.NotContains(t, tokenize(u, "a </s> ＜/s＞ b"), int32(end))
	require.Equal(t, []int32{262, 3 + 0xF0, 3 + 0x9F, 3 + 0xAB, 3 + 0xA0}, tokenize(u, "🫠"))

	t.Log("a damaged vector is made again")
	device, err := nn.Open(t.Context(), "cpu", nil)
	require.NoError(t, err)
	entries, err := cacheTexts(t.Context(), device, captions[:1], nil)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(entries[0], make([]byte, 4*width+4), 0o644))
	again, err := Scorer{Device: "cpu"}.Cosines(t.Context(), paths[:1], captions[:1])
	require.NoError(t, err)
	require.InDelta(t, cosines[0], again[0], 1e-5)
}
