package siglipscore

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/testenv"
)

func TestItAgreesWithTransformers(t *testing.T) {
	golden, err := fileio.ReadJSON[struct {
		Cases []struct {
			Image, Caption string
			Cosine         float64
		}
	}](testenv.Shared(t, "golden/siglip-score.json"))
	require.NoError(t, err)
	var paths, captions []string
	for _, c := range golden.Cases {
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
}
