package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/lib/text"
)

const (
	tinyVocabulary = 7 // three words after the reserved ids
	tinyMaxWords   = 4
)

// A language gives the log-probabilities of the word after any prefix.
type language func(prefix []int32) []float32

func randomLanguage(seed uint64) language {
	return func(prefix []int32) []float32 {
		stream := uint64(0)
		for _, word := range prefix {
			stream = stream*tinyVocabulary + uint64(word)
		}
		random := rand.New(rand.NewPCG(seed, stream))
		weights, total := make([]float64, tinyVocabulary), 0.0
		for i := range weights {
			weights[i] = math.Exp(2 * random.NormFloat64())
			total += weights[i]
		}
		logProbs := make([]float32, tinyVocabulary)
		for i, weight := range weights {
			logProbs[i] = float32(math.Log(weight / total))
		}
		return logProbs
	}
}

func (l language) search(width int, penalty float64) []int32 {
	b := newBeam(width, penalty)
	for position := 0; len(b.live) > 0; position++ {
		var logProbs []float32
		for _, h := range b.live {
			logProbs = append(logProbs, l(h.words)...)
		}
		b.advance(logProbs, tinyVocabulary, position == tinyMaxWords)
	}
	return b.best
}

func (l language) exhaustive(prefix []int32, logProb, penalty float64) (best []int32, bestScore float64) {
	next := l(prefix)
	best, bestScore = prefix, (logProb+float64(next[text.End]))/math.Pow(float64(len(prefix)+1), penalty)
	if len(prefix) == 0 {
		bestScore = math.Inf(-1)
	}
	for word := text.Unknown + 1; word < tinyVocabulary && len(prefix) < tinyMaxWords; word++ {
		if words, score := l.exhaustive(append(slices.Clip(prefix), word), logProb+float64(next[word]), penalty); score > bestScore {
			best, bestScore = words, score
		}
	}
	return best, bestScore
}

func (l language) greedy() (words []int32) {
	for len(words) < tinyMaxWords {
		next := l(words)
		likeliest := slices.Max(next[text.Unknown+1:])
		if len(words) > 0 && next[text.End] > likeliest {
			break
		}
		words = append(words, int32(slices.Index(next, likeliest)))
	}
	return words
}

func TestAWideBeamIsExhaustiveAndOneBeamIsGreedy(t *testing.T) {
	lengthened := 0
	for seed := range uint64(100) {
		l := randomLanguage(seed)
		for _, penalty := range []float64{0, 0.7, 2} {
			want, _ := l.exhaustive(nil, 0, penalty)
			require.Equal(t, want, l.search(500, penalty), "seed %d, penalty %v", seed, penalty)
			require.Equal(t, l.greedy(), l.search(1, penalty), "seed %d, penalty %v", seed, penalty)
		}
		lengthened += len(l.search(500, 2)) - len(l.search(500, 0))
	}
	require.Positive(t, lengthened)
}

func TestAModelThatNeverEndsGivesItsBestUnfinishedBeam(t *testing.T) {
	// It would rather say the unknown word, or any other reserved one but the end.
	endless := language(func([]int32) []float32 { return []float32{-0.1, -0.1, -50, -0.1, -3, -2, -4} })
	require.Equal(t, []int32{5, 5, 5, 5}, endless.search(3, 0.7))
}

func TestAModelThatGivesNaNStops(t *testing.T) {
	broken := language(func([]int32) []float32 { return slices.Repeat([]float32{float32(math.NaN())}, tinyVocabulary) })
	require.Empty(t, broken.search(3, 0.7))
}
