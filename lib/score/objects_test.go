package score_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/lib/score"
)

func TestObjectsAndCounts(t *testing.T) {
	classes := []string{"person", "sheep", "bus", "dog", "hot dog", "knife", "diningtable", "red circle", "blue circle", "cat"}
	for _, c := range []struct {
		caption, objects string
		f1, counts       float64
	}{
		{"Two people and a dog.", "person,person,dog", 1, 1},
		{"two sheeps, 3 buses and two knives", "sheep,sheep,bus,bus,bus,knife", 1, 2.0 / 3},
		{"a hot dog", "dog", 0, 0},
		{"a dog eats a hot dog", "dog,hot dog", 1, 1},
		{"one dining table", "diningtable", 1, 1},
		{"two small red circles and a blue circle", "red circle,red circle", 2.0 / 3, 0.5},
		{"a red circle and a red circle", "red circle,red circle", 1, 1},
		{"a cat looks at the cat", "cat", 1, 1},
		{"a few sheep near a dog", "sheep,sheep,sheep,dog", 1, 1},
		{"a herd of sheep and two dogs", "sheep,sheep,dog", 1, 0},
		{"a category of dogma", "cat,dog", 0, 0},
		{"a cat", "cat,dog,Person", 0.5, 1},
	} {
		t.Run(c.caption, func(t *testing.T) {
			items := []score.Item{{Caption: c.caption, References: []string{"-"}, Objects: strings.Split(c.objects, ",")}}
			got, err := score.Score(t.Context(), items, score.Options{Metrics: []score.Metric{score.ObjectF1, score.CountAccuracy}, Classes: classes})
			if err != nil {
				t.Fatal(err)
			}
			near(t, got.Scores, score.ObjectF1, c.f1, 1e-12)
			near(t, got.Scores, score.CountAccuracy, c.counts, 1e-12)
		})
	}
}

func TestObjectF1PoolsTheImagesWithKnownObjects(t *testing.T) {
	references := []string{"-"}
	got := mustScore(t, []score.Item{
		{ID: "three", Caption: "a cat, a dog and a cow", References: references, Objects: []string{"cat", "dog", "cow"}},
		{ID: "none", Caption: "a cat", References: references, Objects: []string{}},
		{ID: "unknown", Caption: "a dog", References: references},
	}, score.COCO, "object_f1,bleu1")
	near(t, got.Scores, score.ObjectF1, 6.0/7, 1e-12)
	if value, ok := got.PerImage["unknown"][score.ObjectF1]; ok {
		t.Errorf("an image without known objects scores %v", value)
	}
	if got := mustScore(t, pair, score.COCO, "object_f1"); len(got.Scores) > 0 || len(got.Warnings) != 1 {
		t.Errorf("without objects: scores %v, warnings %v", got.Scores, got.Warnings)
	}
}

func TestObjectsAreFoundByListedPhrasesOnly(t *testing.T) {
	classes := strings.Split("person,truck,frisbee,car,motorbike,sheep,chair,laptop,cell phone,traffic light,toilet,hot dog,dog,carpet,tvmonitor", ",")
	for caption, named := range map[string]string{
		"a dog runs to pick up a frisbee":     "dog,frisbee",
		"a dog that's on the grass":           "dog",
		"a car pet":                           "car",
		"a pickup truck and a van":            "truck,car",
		"a pitcher on a scooter":              "person,motorbike",
		"a goat on a seat":                    "sheep,chair",
		"a computer and a telephone":          "laptop,cell phone",
		"a computer monitor":                  "tvmonitor",
		"two street lights and a streetlight": "traffic light",
		"the seat of a toilet":                "toilet",
		"a hotdog":                            "hot dog",
	} {
		items := []score.Item{{Caption: caption, References: []string{"-"}, Objects: strings.Split(named, ",")}}
		got, err := score.Score(t.Context(), items, score.Options{Metrics: []score.Metric{score.ObjectF1}, Classes: classes})
		require.NoError(t, err)
		require.Equal(t, 1.0, got.Scores[score.ObjectF1], caption)
		require.Zero(t, score.FindMistakes(items, classes, got, score.ObjectF1).InventedObjects.Count, caption)
		require.False(t, score.Outdated(got.Signature, items))
		require.True(t, score.Outdated(strings.Replace(got.Signature, "version:3", "version:2", 1), items))
	}
}
