package seeds

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/caplab/caplab/lib/track"
)

func seeded(id, name string, layers, seed int) *track.Run {
	return &track.Run{ID: id, Name: name, Config: fmt.Appendf(nil, `{"name": %q, "seed": %d, "model": {"layers": %d}}`, name, seed, layers)}
}

func TestGroupsJoinOnlyWhatDiffersInSeed(t *testing.T) {
	elsewhere := seeded("g", "other data", 1, 9)
	elsewhere.DataFingerprint = "other"
	compact := &track.Run{ID: "f", Name: "deep", Config: []byte(`{"model":{"layers":2},"seed":2,"tags":["new"]}`)}
	got := map[string]string{}
	for _, group := range Groups([]*track.Run{
		seeded("a", "base-s1", 1, 1), seeded("b", "deep", 2, 1), seeded("c", "base-s2", 1, 2), seeded("d", "again", 1, 2),
		compact, elsewhere, {ID: "x", Name: "bare"}, {ID: "y", Name: "bare"},
	}) {
		for _, run := range group.Runs {
			got[group.Label] += run.ID
		}
	}
	require.Equal(t, map[string]string{"base": "ac", "deep": "bf", "again": "d", "other data": "g", "bare x": "x", "bare y": "y"}, got)
}

func TestGroupsDivideAnyRuns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var runs, grouped []*track.Run
		for i := range rapid.IntRange(0, 12).Draw(t, "runs") {
			runs = append(runs, seeded(fmt.Sprint("id", i), "run", rapid.IntRange(1, 3).Draw(t, "layers"), rapid.IntRange(1, 3).Draw(t, "seed")))
		}
		labels := map[string]bool{}
		for _, group := range Groups(runs) {
			require.False(t, labels[group.Label])
			labels[group.Label], grouped = true, append(grouped, group.Runs...)
			seeds := map[string]bool{}
			for _, run := range group.Runs {
				seeds[run.Settings()["seed"]] = true
				require.Equal(t, group.Runs[0].Settings()["model.layers"], run.Settings()["model.layers"])
			}
			require.Len(t, seeds, len(group.Runs))
		}
		require.ElementsMatch(t, runs, grouped)
	})
}
