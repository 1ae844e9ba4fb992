package score_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/lib/score"
)

func mistakesOf(t *testing.T, items []score.Item, classes ...string) score.Mistakes {
	result, err := score.Score(t.Context(), items, score.Options{Metrics: []score.Metric{score.ROUGEL}})
	require.NoError(t, err)
	return score.FindMistakes(items, classes, result, score.ROUGEL)
}

func TestPlantedMistakesAreCounted(t *testing.T) {
	classes := []string{"dog", "cat", "horse", "sofa", "bus", "boat"}
	for seed := range uint64(20) {
		random, labelled := rand.New(rand.NewPCG(seed, 21)), seed%2 == 0
		invented, missed, swapped := map[string][]string{}, map[string][]string{}, map[[2]string]int{}
		var items []score.Item
		var inventions, inventing, mentions int
		for i := range 120 {
			order := random.Perm(len(classes))
			id, present, absent := fmt.Sprint(i), []string{classes[order[0]], classes[order[1]]}, classes[order[2]]
			item := score.Item{ID: id, References: []string{"a " + present[0] + " and a " + present[1], "the " + present[1] + " by some " + present[0]}}
			said, omits := slices.Clone(present), random.IntN(4) == 0
			if omits {
				said, missed[present[1]] = said[:1], append(missed[present[1]], id)
			}
			if random.IntN(5) == 0 {
				said, invented[absent], inventions, inventing = append(said, absent), append(invented[absent], id), inventions+1, inventing+1
				if omits {
					swapped[[2]string{present[1], absent}]++
				}
			}
			if item.Caption, mentions = "a "+strings.Join(said, " with a "), mentions+len(said); labelled {
				item.Objects = present
			}
			items = append(items, item)
		}
		m := mistakesOf(t, items, classes...)
		require.Equal(t, map[bool]string{true: "objects", false: "words"}[labelled], m.Basis)
		require.Equal(t, []int{inventions, mentions, inventing, 120}, []int{m.InventedObjects.Count, m.InventedObjects.Of, m.InventingCaptions.Count, m.InventingCaptions.Of})
		require.Equal(t, []int{240 + inventions - mentions, 240}, []int{m.MissedObjects.Count, m.MissedObjects.Of})
		require.Len(t, m.Objects, len(classes))
		for _, o := range m.Objects {
			require.ElementsMatch(t, invented[o.Object], o.Invented.Images)
			require.ElementsMatch(t, missed[o.Object], o.Missed.Images)
		}
		require.Len(t, m.Confusions, len(swapped))
		for _, c := range m.Confusions {
			require.Equal(t, swapped[[2]string{c.Missed, c.Said}], c.Count)
		}
		for _, rate := range []score.Rate{m.InventedObjects, m.MissedObjects, m.InventingCaptions, m.Objects[0].Missed} {
			require.True(t, rate.Interval.Low < rate.Value && rate.Value < rate.Interval.High, rate)
		}
	}
}

func TestTheWorstSliceComesFirst(t *testing.T) {
	var items []score.Item
	for i := range 20 {
		item := score.Item{ID: fmt.Sprint(i), Caption: "a dog runs", References: []string{"a dog runs"}, Objects: []string{"dog"}}
		if i < 5 {
			item.References, item.Objects = []string{"one man sleeps beside his dog"}, []string{"person"}
		}
		items = append(items, item)
	}
	m := mistakesOf(t, items)
	require.Zero(t, m.InventedObjects.Count, "a reference has the dog that the labels lack")
	require.Equal(t, "person", m.Objects[0].Object)
	require.InDelta(t, 0.5655, m.Objects[0].Missed.Interval.Low, 1e-4, "Wilson's, for 5 of 5")
	for by, want := range map[string]string{"object": "person", "word": "man", "length": "4 to 6 words"} {
		worst := m.Slices[slices.IndexFunc(m.Slices, func(s score.Slice) bool { return s.By == by })]
		require.Equal(t, want, worst.Name)
		require.Equal(t, []string{"0", "1", "2", "3", "4"}, worst.Images)
	}
}

func TestObjectsAreKnownByOtherWords(t *testing.T) {
	for caption, objects := range map[string][]string{
		"A man and a woman ride a motorcycle.":       {"person", "person", "motorbike"},
		"two kids on a couch, with a puppy":          {"person", "person", "sofa", "dog"},
		"a baby elephant at the bus stop":            {"elephant"},
		"a girl eats a hot dog by a passenger plane": {"person", "aeroplane"},
		"a lamb and a sheep":                         {"lamb", "sheep"},
	} {
		items := []score.Item{{ID: "1", Caption: caption, References: []string{"x"}, Objects: objects}}
		result, err := score.Score(t.Context(), items, score.Options{Metrics: []score.Metric{score.ObjectF1, score.CountAccuracy}, Classes: []string{"person", "dog", "bus"}})
		require.NoError(t, err)
		require.Equal(t, map[score.Metric]float64{score.ObjectF1: 1, score.CountAccuracy: 1}, result.Scores, caption)
		require.Contains(t, result.Signature, "version:3")
	}
}
