package rerank

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/xlatest"
)

// scattered returns examples, whose Content is their position, with the vectors of these and then of so many more images.
func scattered(seed uint64, count, more, width int) (examples []Example, vectors [][]float32) {
	for i := range count + more {
		vectors = append(vectors, toUnit(xlatest.Normal(seed<<32+uint64(i), width)))
		if i < count {
			examples = append(examples, Example{Content: fmt.Sprint(i), Vector: toHalves(vectors[i])})
		}
	}
	return examples, vectors
}

func among(t testing.TB, examples []Example, width int) *neighbours {
	n, err := newNeighbours(xlatest.CPU(t), slices.Clone(examples), width, nil, nil)
	require.NoError(t, err)
	t.Cleanup(n.close)
	return n
}

func contents(t testing.TB, n *neighbours, requests []model.Request, vectors [][]float32, count int) (all [][]string) {
	found, err := n.nearest(t.Context(), requests, func(i int) ([]float32, error) { return vectors[i], nil }, count)
	require.NoError(t, err)
	all = make([][]string, len(found))
	for i, examples := range found {
		for _, e := range examples {
			all[i] = append(all[i], e.Content)
		}
	}
	return all
}

func TestNeighboursAreThoseThatSortingFinds(t *testing.T) {
	const width, images = 6, queries + 3
	for seed, size := range []int{1, 7, 300} {
		examples, vectors := scattered(uint64(seed), size, images, width)
		count := 1 + rand.New(rand.NewPCG(uint64(seed), 0)).IntN(12)
		for i, found := range contents(t, among(t, examples, width), make([]model.Request, images), vectors[size:], count) {
			cosine := func(e Example) (sum float32) {
				for j, value := range vision.FromHalves(e.Vector) {
					sum += value * vectors[size+i][j]
				}
				return sum
			}
			var want []string
			for _, e := range slices.SortedFunc(slices.Values(examples), func(a, b Example) int { return cmp.Compare(cosine(b), cosine(a)) })[:min(count, size)] {
				want = append(want, e.Content)
			}
			require.Equal(t, want, found)
		}
	}
}

func TestAnImageAndItsTwinsAreNeverItsNeighbours(t *testing.T) {
	examples, vectors := scattered(1, 4, 1, 6)
	for i := range examples {
		look, err := imagefile.Look(testenv.Frame(i/2, i%2)) // two bursts of two
		require.NoError(t, err)
		examples[i].Look = look
	}
	shrunk := testenv.Write(t, t.TempDir(), "small.jpg", testenv.JPEG(t, testenv.Frame(0, 0), 0.5))
	requests := []model.Request{{Hash: "3"}, {Path: shrunk}, {Image: testenv.Frame(1, 2)}, {}, {}}
	found := contents(t, among(t, examples, 6), requests, [][]float32{vectors[4], vectors[4], vectors[4], vectors[0], vectors[4]}, 9)
	require.ElementsMatch(t, []string{"0", "1"}, found[0], "known by its content, it has the twins of that example")
	require.ElementsMatch(t, []string{"2", "3"}, found[1], "a smaller copy")
	require.ElementsMatch(t, []string{"0", "1"}, found[2], "an upload")
	require.ElementsMatch(t, []string{"1", "2", "3"}, found[3], "known only by its vector")
	require.Len(t, found[4], 4)
}

func TestNeighboursWereAskedTheSameQuestionIfAnyWas(t *testing.T) {
	examples, vectors := scattered(1, 3, 2, 6)
	for i, prompt := range []string{"Who?", "Where?", "Who?"} {
		examples[i].Prompt = cache.ShortKey(prompt)
	}
	found := contents(t, among(t, examples, 6), []model.Request{{Prompt: "Who?"}, {Prompt: "Why?"}}, vectors[3:], 9)
	require.ElementsMatch(t, []string{"0", "2"}, found[0])
	require.Len(t, found[1], 3)
}

// BenchmarkNeighbours finds eight among 120,000 images, for each of a chunk of 32.
func BenchmarkNeighbours(b *testing.B) {
	const size, width = 120_000, 768
	examples, vectors := scattered(1, size, queries, width)
	n := among(b, examples, width)
	contents(b, n, make([]model.Request, queries), vectors[size:], 8)
	for b.Loop() {
		contents(b, n, make([]model.Request, queries), vectors[size:], 8)
	}
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*queries), "ms/image")
}
