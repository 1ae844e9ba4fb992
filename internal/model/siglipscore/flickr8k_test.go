package siglipscore

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/model/bertscore"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/score"
)

// These benchmarks measure how well metrics judge, and not how fast.

var flickr8k = flag.String("flickr8k", "", "the `folder` of Flickr8k, with its ExpertAnnotations.txt")

func openFlickr8k(b *testing.B) *dataset.Dataset {
	if *flickr8k == "" {
		b.Skip("needs -flickr8k DIR")
	}
	data, err := dataset.References(b.Context(), *flickr8k, "", "")
	require.NoError(b, err)
	return data
}

func lines(b *testing.B, name string) []string {
	content, err := os.ReadFile(filepath.Join(*flickr8k, name))
	require.NoError(b, err)
	return strings.Split(strings.TrimSpace(string(content)), "\n")
}

// BenchmarkExperts gives each metric's Kendall τc with the three ratings of each
// pair whose caption is not the image's own (Hodosh et al., 2013).
func BenchmarkExperts(b *testing.B) {
	images, captions := map[string]dataset.Image{}, map[string]string{}
	for _, image := range openFlickr8k(b).Images {
		images[image.ID] = image
	}
	for _, line := range lines(b, "Flickr8k.token.txt") {
		id, caption, _ := strings.Cut(line, "\t")
		captions[id] = caption
	}
	var items []score.Item
	var ratings [][]string
	options := score.Options{Metrics: score.Metrics(), Semantic: bertscore.Scorer{}, Fit: Scorer{}, Images: map[string]string{}}
	for i, line := range lines(b, "ExpertAnnotations.txt") {
		if fields := strings.Fields(line); !strings.HasPrefix(fields[1], fields[0]) {
			id, image := strconv.Itoa(i), images[fields[0]]
			items, ratings = append(items, score.Item{ID: id, Caption: captions[fields[1]], References: image.Captions}), append(ratings, fields[2:])
			options.Images[id] = image.Path
		}
	}
	result, err := score.Score(b.Context(), items, options)
	require.NoError(b, err)
	require.Empty(b, result.Absent)
	for metric := range result.Scores {
		byRating := map[string][]float64{}
		for i, item := range items {
			for _, rating := range ratings[i] {
				byRating[rating] = append(byRating[rating], result.PerImage[item.ID][metric])
			}
		}
		b.ReportMetric(100*tauC(byRating), string(metric))
	}
	b.ReportMetric(float64(len(items)), "pairs")
}

// tauC is Stuart's: concordant less discordant pairs, over the most that so many ratings allow.
func tauC(byRating map[string][]float64) float64 {
	var surplus, n float64
	for low, worse := range byRating {
		n += float64(len(worse))
		for high, better := range byRating {
			for i := 0; i < len(worse) && low < high; i++ {
				for _, value := range better {
					surplus += float64(cmp.Compare(value, worse[i]))
				}
			}
		}
	}
	m := float64(len(byRating))
	return 2 * surplus * m / (n * n * (m - 1))
}

// BenchmarkSwaps takes two captions of each test image, swaps 2% of them between
// images, and gives the share of those among the 4% that fit worst, over ten draws.
func BenchmarkSwaps(b *testing.B) {
	var paths, captions []string
	for _, image := range openFlickr8k(b).Split(dataset.Test) {
		paths, captions = append(paths, image.Path, image.Path), append(captions, image.Captions[:2]...)
	}
	var found []float64
	for seed := range uint64(10) {
		swapped, chosen := slices.Clone(captions), rand.New(rand.NewPCG(seed, 0)).Perm(len(captions))[:len(captions)/50]
		for pair := range slices.Chunk(chosen, 2) {
			swapped[pair[0]], swapped[pair[1]] = swapped[pair[1]], swapped[pair[0]]
		}
		cosines, err := Scorer{}.Cosines(b.Context(), paths, swapped)
		require.NoError(b, err)
		limit := slices.Sorted(slices.Values(cosines))[len(cosines)/25]
		found = append(found, float64(len(slices.DeleteFunc(slices.Clone(chosen), func(i int) bool { return cosines[i] >= limit })))/float64(len(chosen)))
	}
	b.Log(found)
	var sum float64
	for _, share := range found {
		sum += share
	}
	b.ReportMetric(10*sum, "%found")
}
