package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/score"
)

func groupsOf(classes string) []group {
	var objects []Object
	for class := range strings.SplitSeq(classes, ",") {
		objects = append(objects, Object{Class: class})
	}
	return groupByClass(objects)
}

func TestBaselineCaptionsKeepTheirQuirks(t *testing.T) {
	drawn := map[string]bool{}
	for i := range 40 {
		drawn[baselineCaption(fmt.Sprint(i), groupsOf("sheep,person,sheep,person,person,person,tvmonitor"))] = true
	}
	const list = "two sheeps, 4 people, and one tvmonitor"
	require.ElementsMatch(t, []string{list + " in the scene", list + " in the image", "the image contains " + list, list + " are present in the scene"},
		slices.Collect(maps.Keys(drawn)))
}

// The published captions drew other templates, but must have the same words around them.
func TestBaselineCaptionsAgreeWithThePublishedOnes(t *testing.T) {
	dir := testenv.Shared(t, "data/voc2012-supervisely")
	ours := mustLoad(t, dir, "data.style=baseline")
	published := mustLoad(t, dir, "data.captions="+testenv.Shared(t, "golden/voc.captions.json"))
	require.Len(t, published.Images, len(ours.Images))
	bare := strings.NewReplacer(" are present in the scene", "", " in the scene", "", " in the image", "", "the image contains ", "")
	for i, image := range ours.Images {
		require.Equal(t, bare.Replace(published.Images[i].Captions[0]), bare.Replace(image.Captions[0]), image.ID)
	}
}

func TestFluentCaptions(t *testing.T) {
	require.Equal(t, []string{
		"an aeroplane in the scene", "an aeroplane in the image", "the image contains an aeroplane", "an aeroplane is present in the scene",
	}, fluentCaptions(groupsOf("aeroplane"), true))
	for classes, want := range map[string]string{
		"sheep,sheep":                           "two sheep are",
		"bus,bus,bus,bus,diningtable":           "four buses and a dining table are",
		"person,person,knife,knife,pottedplant": "two people, two knives, and a potted plant are",
		"skis":                                  "a pair of skis is",
		"mouse,mouse,couch,couch":               "two mice and two couches are",
	} {
		require.Equal(t, want+" present in the scene", fluentCaptions(groupsOf(classes), false)[3])
	}
}

func TestSpatialCaptions(t *testing.T) {
	horse := Object{Class: "horse", Box: [4]float64{100, 100, 300, 300}}
	for want, box := range map[string][4]float64{
		"the person on the horse":              {160, 30, 230, 200},
		"the horse to the right of the person": {0, 120, 60, 300},
		"the horse to the left of the person":  {320, 120, 380, 300},
		"the horse below the person":           {160, 0, 230, 60},
		"the horse above the person":           {160, 320, 230, 400},
		"the horse near the person":            {170, 150, 230, 280},
	} {
		captions := fluentCaptions(groupByClass([]Object{{Class: "person", Box: box}, horse}), true)
		require.Equal(t, "a horse and a person in the scene, with "+want, captions[0])
	}
}

// A model that repeats a made caption must get full marks for objects and counts.
func TestMadeCaptionsNameTheirObjects(t *testing.T) {
	for _, data := range []string{"voc2012", "coco-sample"} {
		for _, style := range []string{"baseline", "fluent", "spatial"} {
			items := Items(mustLoad(t, testenv.Shared(t, "data/"+data), "data.style="+style).Images)
			for i, item := range items {
				items[i].Caption = tokenizer.Join(tokenizer.Tokenize(item.References[0]))
			}
			result, err := score.Score(t.Context(), items, score.Options{Metrics: []score.Metric{score.ObjectF1, score.CountAccuracy}})
			require.NoError(t, err)
			require.Equal(t, map[score.Metric]float64{score.ObjectF1: 1, score.CountAccuracy: 1}, result.Scores, "%s, %s", data, style)
		}
	}
}
