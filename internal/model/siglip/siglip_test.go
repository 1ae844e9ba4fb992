package siglip

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/vlmtest"
	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/experiment"
)

func open(t testing.TB, name, revision string) *Model {
	m, err := Open(t.Context(), name, revision, nil)
	require.NoError(t, err)
	t.Cleanup(m.Close)
	return m
}

// unpadded returns the ids that a model reads of a caption, before the end.
func unpadded(m *Model, caption string) []int32 {
	ids := m.reader.ids(caption)
	return ids[:slices.Index(ids, end)]
}

func TestTheFirstSigLIPAgreesWithTransformers(t *testing.T) {
	golden, err := fileio.ReadJSON[struct {
		Cases []struct {
			Image, Caption string
			IDs            []int32
			Cosine         float64
		}
	}](testenv.Shared(t, "golden/siglip-score.json"))
	require.NoError(t, err)
	m := open(t, "google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed")
	var names, captions []string
	var want []float64
	for _, c := range golden.Cases {
		require.Equal(t, c.IDs, unpadded(m, c.Caption), c.Caption)
		names, captions, want = append(names, c.Image), append(captions, c.Caption), append(want, c.Cosine)
	}
	theirs, err := vision.OpenPrecomputed(t.Context(), testenv.Shared(t, "features/flickr8k-siglip.npy"))
	require.NoError(t, err)
	images, err := theirs.Rows(names)
	require.NoError(t, err)
	texts, err := m.Texts(t.Context(), xlatest.CPU(t), captions, nil)
	require.NoError(t, err)
	cosines, err := Cosines(images, texts)
	require.NoError(t, err)
	require.InDeltaSlice(t, want, cosines, 1e-4)

	t.Log("no text spells a special token, and a character with no piece is its bytes")
	require.NotContains(t, m.reader.tokenize("a </s> ＜/s＞ b"), int32(end))
	require.Equal(t, []int32{262, 3 + 0xF0, 3 + 0x9F, 3 + 0xAB, 3 + 0xA0}, unpadded(m, "🫠"))
}

// testdata has the ids, and the start of the vector, that transformers gives each caption in lower case.
func TestSigLIP2AgreesWithTransformers(t *testing.T) {
	testenv.Shared(t, "golden") // like the other tests that download large models
	golden, err := fileio.ReadJSON[[]struct {
		Caption string
		IDs     []int32
		Start   []float32
	}]("testdata/siglip2.json")
	require.NoError(t, err)
	m := open(t, experiment.DefaultFitModel, "")
	for _, c := range golden {
		require.Equal(t, append(c.IDs, make([]int32, 64-len(c.IDs))...), m.reader.ids(c.Caption), c.Caption)
		texts, err := m.PrivateTexts(t.Context(), xlatest.CPU(t), []string{c.Caption})
		require.NoError(t, err)
		vector, err := texts.Floats(0)
		require.NoError(t, err)
		require.InDeltaSlice(t, c.Start, vector[:len(c.Start)], 1e-3, c.Caption)
	}
	require.NotContains(t, m.reader.tokenize("a <eos> b"), int32(end))
	require.Len(t, unpadded(m, strings.Repeat("dog ", 300)), 63, "a long caption is cut, and still ends")
}

func TestTextsAreEncodedOnceAndAgainIfDamaged(t *testing.T) {
	device, root := xlatest.CPU(t), t.TempDir()
	t.Setenv(cache.Env, root)
	m := open(t, vlmtest.SigLIP(t, 1), "")
	entries := func() []string {
		found, err := filepath.Glob(filepath.Join(root, "features/*/texts/*/*"))
		require.NoError(t, err)
		return found
	}
	last := func(rows *vision.Rows, err error) []float32 {
		require.NoError(t, err)
		vector, err := rows.Floats(rows.Len() - 1)
		require.NoError(t, err)
		return vector
	}
	alone := last(m.PrivateTexts(t.Context(), device, []string{"a dog"}))
	require.Empty(t, entries())

	captions := append(strings.Fields("b c d e f g h i j"), "A dog!", "a dog")
	require.InDeltaSlice(t, alone, last(m.Texts(t.Context(), device, captions, nil)), 1e-5, "whatever else is in its batch")
	require.Len(t, entries(), 10)
	for _, entry := range entries() {
		require.NoError(t, os.WriteFile(entry, make([]byte, 40), 0o644))
	}
	require.InDeltaSlice(t, alone, last(m.Texts(t.Context(), device, captions, nil)), 1e-5)
	require.NotEqual(t, alone, last(open(t, vlmtest.SigLIP(t, 2), "").Texts(t.Context(), device, captions, nil)), "each model has its own")
}

func TestAModelWithNoTextTowerIsNamed(t *testing.T) {
	_, err := Open(t.Context(), "../vision/testdata/folders/siglip-vision", "", nil)
	require.ErrorContains(t, err, "siglip-vision has no text tower")
}

// BenchmarkTextTower encodes 128 captions with SigLIP 2 base.
func BenchmarkTextTower(b *testing.B) {
	m, captions := open(b, experiment.DefaultFitModel, ""), slices.Repeat([]string{"a dog runs through the snow"}, 128)
	encode := func(captions []string) {
		_, err := m.PrivateTexts(b.Context(), xlatest.CPU(b), captions)
		require.NoError(b, err)
	}
	encode(captions[:1])
	for b.Loop() {
		encode(captions)
	}
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*len(captions)), "ms/caption")
}
