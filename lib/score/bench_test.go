package score_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/caplab/caplab/lib/score"
)

// manyItems gives n Flickr8k images, each with its own references and one of a
// model's captions. Past the data set's size the images come round again.
func manyItems(b *testing.B, n int) []score.Item {
	b.Helper()
	predictions, references := flickrItems(b, "a"), flickrReferences(b)
	ids := slices.Sorted(maps.Keys(references))
	items := make([]score.Item, n)
	for i := range items {
		items[i] = item(fmt.Sprint(i), predictions[i%len(predictions)].Caption, references[ids[i%len(ids)]]...)
	}
	return items
}

func BenchmarkScore(b *testing.B) {
	for _, protocol := range []score.Protocol{score.COCO, score.NLTK} {
		for _, metrics := range []string{"quick", "quick,meteor"} {
			for _, n := range []int{1000, 10000} {
				b.Run(fmt.Sprintf("%s/%s/%d", protocol, metrics, n), func(b *testing.B) {
					items := manyItems(b, n)
					mustScore(b, items[:2], protocol, metrics) // Any download is not timed.
					for b.Loop() {
						mustScore(b, items, protocol, metrics)
					}
				})
			}
		}
	}
}

func BenchmarkPaired(b *testing.B) {
	first := mustScore(b, flickrItems(b, "a"), score.COCO, "quick")
	second := mustScore(b, flickrItems(b, "b"), score.COCO, "quick")
	for b.Loop() {
		if _, err := score.Paired(first, second, score.Bootstrap{}); err != nil {
			b.Fatal(err)
		}
	}
}
