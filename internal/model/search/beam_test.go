package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/model/tokenizer"
)

const (
	tinyVocabulary = 7 // three words after the reserved ids
	tinyMaxWords   = 4
)

var (
	special                   = tokenizer.Placeholder(tinyVocabulary).Special()
	beginID, endID, unknownID = special.Start, special.End, special.Unknown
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
	return l.run(newBeam(width, rules{special: special, maxTokens: tinyMaxWords, lengthPenalty: penalty}))[0].Tokens
}

// run returns all that a strategy finds, the best first.
func (l language) run(s strategy) []Candidate {
	for len(s.state().live) > 0 {
		next := prediction{width: tinyVocabulary}
		for _, h := range s.state().live {
			next.logProbs = append(next.logProbs, l(h.tokens)...)
		}
		for _, logProb := range next.logProbs {
			next.tempered = append(next.tempered, float32(math.Exp(float64(logProb))))
		}
		s.advance(next)
	}
	rank(s.state().done)
	return s.state().done
}

func (l language) exhaustive(prefix []int32, logProb, penalty float64) (best []int32, bestScore float64) {
	next := l(prefix)
	best, bestScore = prefix, (logProb+float64(next[endID]))/math.Pow(float64(len(prefix)+1), penalty)
	if len(prefix) == 0 {
		bestScore = math.Inf(-1)
	}
	for word := unknownID + 1; word < tinyVocabulary && len(prefix) < tinyMaxWords; word++ {
		if words, score := l.exhaustive(append(slices.Clip(prefix), word), logProb+float64(next[word]), penalty); score > bestScore {
			best, bestScore = words, score
		}
	}
	return best, bestScore
}

func (l language) greedy() (words []int32) {
	for len(words) < tinyMaxWords {
		next := l(words)
		likeliest := slices.Max(next[unknownID+1:])
		if len(words) > 0 && next[endID] > likeliest {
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

func repeatsATrigram(words []int32) bool {
	seen := map[[3]int32]bool{}
	for i := 3; i <= len(words); i++ {
		seen[[3]int32(words[i-3:i])] = true
	}
	return len(seen) < len(words)-2
}

func TestBanningTrigrams(t *testing.T) {
	// It would go round its three words, and seldom end.
	circling := language(func(prefix []int32) []float32 {
		logProbs := []float32{-9, -9, -6, -9, -3, -3, -3}
		logProbs[4+len(prefix)%3] = -0.1
		return logProbs
	})
	for _, banned := range []bool{false, true} {
		r := rules{special: special, maxTokens: 9, banTrigrams: banned}
		found := slices.Concat(circling.run(newBeam(3, r)), circling.run(newSampler(50, 0, 0, r, 1, nil)))
		require.Equal(t, !banned, slices.ContainsFunc(found, func(c Candidate) bool { return repeatsATrigram(c.Tokens) }))
	}
}

func TestTheBestCaptionsComeInOrderWithTheirProbabilities(t *testing.T) {
	for seed := range uint64(20) {
		l := randomLanguage(seed)
		found := l.run(newBeam(500, rules{special: special, maxTokens: tinyMaxWords, lengthPenalty: 1}))
		found = slices.DeleteFunc(found, func(c Candidate) bool { return !c.Ended })
		require.Len(t, found, 3+9+27+81, "every caption of up to four words")
		for i, c := range found {
			logProb := 0.0
			written := c.Tokens
			if c.Ended {
				written = append(slices.Clip(written), endID)
			}
			for n, word := range written {
				logProb += float64(l(c.Tokens[:n])[word])
			}
			require.InDelta(t, logProb, c.LogProb, 1e-9)
			require.InDelta(t, logProb/float64(len(c.Tokens)+1), c.Score, 1e-9)
			require.LessOrEqual(t, c.Score, found[max(i-1, 0)].Score)
		}
	}
}

func TestConfidenceIsTheMeanOfTheChosenTokens(t *testing.T) {
	l := randomLanguage(3)
	for _, c := range l.run(newBeam(4, rules{special: special, maxTokens: tinyMaxWords})) {
		chosen := slices.Clone(c.Tokens)
		if c.Ended {
			chosen = append(chosen, endID)
		}
		sum := 0.0
		for i, token := range chosen {
			sum += float64(l(chosen[:i])[token])
		}
		require.InDelta(t, sum/float64(len(chosen)), c.Confidence, 1e-6)
	}
}
