package score_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/lib/score"
)

func TestFrequenciesGiveTheCIDErOfTheMetric(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	sentence := func() (ids []int32, text string) {
		var words []string
		for range 1 + random.IntN(9) {
			id := 1 + random.Int32N(6)
			ids, words = append(ids, id), append(words, fmt.Sprint("w", id))
		}
		return ids, strings.Join(words, " ")
	}
	items, captions, references := make([]score.Item, 40), make([][]int32, 40), make([][][]int32, 40)
	for i := range items {
		items[i].ID = fmt.Sprint(i)
		captions[i], items[i].Caption = sentence()
		for range 1 + random.IntN(5) {
			ids, text := sentence()
			references[i], items[i].References = append(references[i], ids), append(items[i].References, text)
		}
	}
	result, err := score.Score(t.Context(), items, score.Options{Metrics: []score.Metric{score.CIDEr}})
	require.NoError(t, err)

	path := filepath.Join(t.TempDir(), "ngrams.parquet")
	require.NoError(t, score.CountFrequencies(references).Save(path))
	frequencies, err := score.ReadFrequencies(path)
	require.NoError(t, err)
	for i, item := range items {
		require.InDelta(t, result.PerImage[item.ID][score.CIDEr], frequencies.CIDEr(captions[i:i+1], references[i])[0], 1e-9)
	}
}
