package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// A sampler draws an image's captions independently, word by word.
type sampler struct {
	frontier
	topK   int
	topP   float64
	random *rand.Rand
	pool   []choice // reused from draw to draw
}

type choice struct {
	token  int32
	weight float32
}

// newSampler seeds its draws by the image's features too, so that they do not
// depend on which other images are captioned with it.
func newSampler(samples, topK int, topP float64, r rules, seed uint64, features []float32) *sampler {
	stream := uint64(0)
	for _, value := range features {
		stream = (stream ^ uint64(math.Float32bits(value))) * 0x100000001b3 // as FNV mixes
	}
	return &sampler{frontier: frontier{rules: r, live: make([]hypothesis, samples)}, topK: topK, topP: topP, random: rand.New(rand.NewPCG(seed, stream))}
}

func (s *sampler) advance(next prediction) {
	previous := s.live
	s.live = nil
	for slot, h := range previous {
		weights := next.of(next.tempered, slot)
		for _, token := range s.forbidden(h.tokens) {
			weights[token] = 0
		}
		token, ok := s.draw(weights)
		for ok && !s.allows(h.tokens, token) {
			weights[token] = 0
			token, ok = s.draw(weights)
		}
		if !ok {
			s.finish(h, false)
		} else if h, goesOn := s.extend(h, token, h.logProb+float64(next.of(next.logProbs, slot)[token])); goesOn {
			h.parent = slot
			s.live = append(s.live, h)
		}
	}
}

// draw picks a word in proportion to its weight, among those that top-k and
// then the nucleus keep. It fails if no word has any weight.
func (s *sampler) draw(weights []float32) (token int32, ok bool) {
	pool := s.likeliest(weights)
	if s.topP > 0 && s.topP < 1 {
		pool = nucleus(pool, s.topP)
	}
	if len(pool) == 0 {
		return 0, false
	}
	left := s.random.Float64() * total(pool)
	for _, c := range pool {
		if left -= float64(c.weight); left < 0 {
			return c.token, true
		}
	}
	return pool[len(pool)-1].token, true
}

// likeliest returns the words that have weight, or the top k of them.
func (s *sampler) likeliest(weights []float32) []choice {
	pool, floor := s.pool[:0], float32(0) // which also keeps out NaN
	trim := func() {
		slices.SortFunc(pool, heavierFirst)
		pool, floor = pool[:s.topK], pool[s.topK-1].weight
	}
	for token, weight := range weights {
		if weight > floor {
			if pool = append(pool, choice{int32(token), weight}); len(pool) == 2*s.topK {
				trim()
			}
		}
	}
	if s.topK > 0 && len(pool) > s.topK {
		trim()
	}
	s.pool = pool
	return pool
}

// nucleus returns the fewest words that hold a share of the weight (Holtzman et al., 2020).
func nucleus(pool []choice, share float64) []choice {
	// Sorting is the cost, and most words are slight, so it is done a tier at a time.
	left, sorted := share*total(pool), 0
	for floor := float32(1e-2); sorted < len(pool); floor /= 10 {
		end := sorted
		for i := sorted; i < len(pool); i++ {
			if pool[i].weight >= floor {
				pool[i], pool[end] = pool[end], pool[i]
				end++
			}
		}
		for slices.SortFunc(pool[sorted:end], heavierFirst); sorted < end; sorted++ {
			if left -= float64(pool[sorted].weight); left <= 0 {
				return pool[:sorted+1]
			}
		}
	}
	return pool
}

func heavierFirst(a, b choice) int {
	return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.token, b.token))
}

func total(pool []choice) (sum float64) {
	for _, c := range pool {
		sum += float64(c.weight)
	}
	return sum
}
