package siglipscore

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model/vision"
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
	require.Less(t, slices.Max(errors), 0.025, "JPEG decoders differ")

	t.Log("with the images' vectors from transformers, and so from its decoder, the cosines are its own")
	device, err := nn.Open(t.Context(), "cpu", nil)
	require.NoError(t, err)
	entries, err := cacheTexts(t.Context(), device, captions, nil)
	require.NoError(t, err)
	theirs, err := vision.OpenPrecomputed(t.Context(), testenv.Shared(t, "features/flickr8k-siglip.npy"))
	require.NoError(t, err)
	for i, c := range golden.Cases {
		rows, err := theirs.Rows([]string{c.Image})
		require.NoError(t, err)
		image, err := rows.Floats(0)
		require.NoError(t, err)
		text, err := readVector(entries[i])
		require.NoError(t, err)
		require.InDelta(t, c.Cosine, cosine(image, text), 1e-4, c.Caption)
	}

	t.Log("no text spells a special token, and a character with no piece is its bytes")
	require.NotContains(t, tokenize(u, "a </s> ＜/s＞ b"), int32(end))
	require.Equal(t, []int32{262, 3 + 0xF0, 3 + 0x9F, 3 + 0xAB, 3 + 0xA0}, tokenize(u, "🫠"))

	t.Log("a damaged vector is made again")
	require.NoError(t, os.WriteFile(entries[0], make([]byte, 4*width+4), 0o644))
	again, err := Scorer{Device: "cpu"}.Cosines(t.Context(), paths[:1], captions[:1])
	require.NoError(t, err)
	require.InDelta(t, cosines[0], again[0], 1e-5)
}
