package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/lib/score"
)

func TestWordsAreDrawnInProportion(t *testing.T) {
	weights := []float32{0.1, 0, 0.4, 0.05, 0.3, 0.15}
	for name, c := range map[string]struct {
		topK int
		topP float64
		want []float64
	}{
		"all":                    {0, 0, []float64{0.1, 0, 0.4, 0.05, 0.3, 0.15}},
		"top 2":                  {2, 0, []float64{0, 0, 4. / 7, 0, 3. / 7, 0}},
		"more than there are":    {9, 1, []float64{0.1, 0, 0.4, 0.05, 0.3, 0.15}},
		"the word that crosses":  {0, 0.75, []float64{0, 0, 8. / 17, 0, 6. / 17, 3. / 17}},
		"a nucleus of the top 3": {3, 0.75, []float64{0, 0, 4. / 7, 0, 3. / 7, 0}},
	} {
		s, shares := newSampler(1, c.topK, c.topP, rules{special: special}, 1, nil), make([]float64, len(weights))
		for range 20_000 {
			word, ok := s.draw(weights)
			require.True(t, ok)
			require.NotZero(t, c.want[word], name)
			shares[word] += 1. / 20_000
		}
		require.InDeltaSlice(t, c.want, shares, 0.012, name)
	}
}

func TestTheNucleusIsThatOfAFullSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		pool := make([]choice, 1+random.IntN(300))
		for i := range pool {
			pool[i] = choice{int32(i), float32(math.Exp(-20 * random.Float64()))}
		}
		share, sorted := random.Float64(), slices.SortedFunc(slices.Values(pool), heavierFirst)
		size := 1
		for total(sorted[:size]) < share*total(pool) {
			size++
		}
		require.Equal(t, sorted[:size], nucleus(pool, share))
	}
}

func TestSamplingAModelThatGivesNaNStops(t *testing.T) {
	broken := language(func([]int32) []float32 { return slices.Repeat([]float32{float32(math.NaN())}, tinyVocabulary) })
	require.Equal(t, []Candidate{{}, {}}, broken.run(newSampler(2, 0, 0.9, rules{special: special, maxTokens: 3}, 1, nil)))
}

func TestConsensusPrefersTheTypicalCaptionToTheLikeliest(t *testing.T) {
	candidates := []Candidate{
		{Tokens: []int32{9, 10, 11}, Ended: true, Score: -1},
		{Tokens: []int32{4, 5, 8}, Ended: true, Score: -2},
		{Tokens: []int32{4, 5, 6}, Ended: true, Score: -3},
		{Tokens: []int32{7, 5, 6}, Ended: true, Score: -4},
	}
	agree(candidates, tokenizer.Placeholder(tinyVocabulary), score.CountFrequencies([][][]int32{{{4}}, {{7}}}))
	rank(candidates)
	require.Equal(t, []int32{4, 5, 6}, candidates[0].Tokens)
	require.Equal(t, []int32{9, 10, 11}, candidates[3].Tokens)
}
