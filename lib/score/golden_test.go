package score_test

import (
	"encoding/xml"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/caplab/caplab/lib/score"
)

type golden struct {
	Corpus   map[score.Metric]float64            `json:"corpus"`
	Subset   map[score.Metric]float64            `json:"corpus_on_the_714_images_in_data"`
	PerImage map[string]map[score.Metric]float64 `json:"per_image"`
}

// agree checks one metric's corpus score, and that at least the given share of
// the images is within 1e-6.
func agree(t *testing.T, got *score.Result, want golden, m score.Metric, tolerance, share float64) {
	t.Helper()
	near(t, got.Scores, m, want.Corpus[m], tolerance)
	var differing []string
	compared := 0
	for id, scores := range want.PerImage {
		if value, ok := scores[m]; ok {
			compared++
			if !(math.Abs(got.PerImage[id][m]-value) <= 1e-6) {
				differing = append(differing, id)
			}
		}
	}
	t.Logf("%s: corpus %.6f, off by %.1e; %d of %d images differ", m, got.Scores[m], got.Scores[m]-want.Corpus[m], len(differing), compared)
	if float64(len(differing)) > (1-share)*float64(compared) {
		slices.Sort(differing)
		t.Errorf("%s differs on %d of %d images, such as %s", m, len(differing), compared, differing[:min(5, len(differing))])
	}
}

func TestCOCOMatchesPycocoevalcap(t *testing.T) {
	for _, set := range []string{"a", "b"} {
		items := flickrItems(t, set)
		want := sharedJSON[golden](t, "golden/flickr8k-test-"+set+".scores.json")
		t.Run(set+"/quick", func(t *testing.T) {
			got := mustScore(t, items, score.COCO, "quick")
			for _, m := range []score.Metric{score.BLEU1, score.BLEU2, score.BLEU3, score.BLEU4, score.ROUGEL, score.CIDEr} {
				agree(t, got, want, m, 1e-6, 1)
			}
		})
		t.Run(set+"/meteor", func(t *testing.T) {
			agree(t, mustScore(t, items, score.COCO, "meteor"), want, score.METEOR, 0.0005, 0.99)
		})
	}
}

func vocItems(t *testing.T) []score.Item {
	t.Helper()
	references := sharedJSON[map[string]string](t, "golden/voc.captions.json")
	predictions := sharedJSON[map[string]string](t, "golden/voc-val.predictions.json")
	var items []score.Item
	for _, id := range slices.Sorted(maps.Keys(predictions)) {
		items = append(items, item(id, predictions[id], references[id]))
	}
	return items
}

func TestNLTKMatchesNLTK(t *testing.T) {
	for file, items := range map[string][]score.Item{
		"flickr8k-test-a.nltk-scores.json": flickrItems(t, "a"),
		"voc-val.scores.json":              vocItems(t),
	} {
		want := sharedJSON[golden](t, "golden/"+file)
		for m := range want.Corpus {
			t.Run(file+"/"+string(m), func(t *testing.T) {
				agree(t, mustScore(t, items, score.NLTK, string(m)), want, m, 1e-6, 1)
			})
		}
	}
}

func TestVOCBaselineOnTheImagesAtHand(t *testing.T) {
	ids := strings.Fields(string(readShared(t, "data/voc2012/ImageSets/Segmentation/val.txt")))
	var items []score.Item
	for _, it := range vocItems(t) {
		id := strings.TrimPrefix(it.ID, "val/")
		if !slices.Contains(ids, id) {
			continue
		}
		var annotation struct {
			Names []string `xml:"object>name"`
		}
		if err := xml.Unmarshal(readShared(t, "data/voc2012/Annotations/"+id+".xml"), &annotation); err != nil {
			t.Fatal(err)
		}
		it.Objects = annotation.Names
		items = append(items, it)
	}
	got := mustScore(t, items, score.NLTK, "quick")
	t.Log(len(items), "images:", got.Scores)
	near(t, got.Scores, score.ObjectF1, 0.601, 0.0005)
	want := sharedJSON[golden](t, "golden/voc-val.scores.json").Subset
	for _, m := range []score.Metric{score.BLEU1, score.BLEU4, score.ROUGEL} {
		near(t, got.Scores, m, want[m], 1e-6)
	}
}
