package seeds

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

func captioning(t *testing.T, data, details string, settings ...string) *track.Run {
	e := experiment.Default()
	require.NoError(t, e.Set(settings...))
	config, err := json.Marshal(e)
	require.NoError(t, err)
	return &track.Run{ID: "id", Config: config, DataFingerprint: data, Details: []byte(details)}
}

func TestSeedsAreToldByWhatShapesTraining(t *testing.T) {
	const details = `{"encoder": {"sha256": "a"}}`
	first := captioning(t, "data", details)
	older := captioning(t, "data", details, "seed=2")
	require.Contains(t, string(older.Config), `"word_dropout":0,`)
	older.Config = []byte(strings.Replace(string(older.Config), `"word_dropout":0,`, "", 1))
	for why, c := range map[string]struct {
		run  *track.Run
		seed bool
	}{
		"other splits are scored": {captioning(t, "data", details, "seed=2", "score.splits=val"), true},
		"the data has moved":      {captioning(t, "data", details, "seed=2", "data.dir=/moved", "train.checkpoint_seconds=5"), true},
		"it lacks a new setting":  {older, true},
		"other captions":          {captioning(t, "edited", details, "seed=2"), false},
		"other encoder weights":   {captioning(t, "data", `{"encoder": {"sha256": "b"}}`, "seed=2"), false},
		"another parent":          {captioning(t, "data", `{"encoder": {"sha256": "a"}, "parents": ["p"]}`, "seed=2", "train.init=p"), false},
		"another rate":            {captioning(t, "data", details, "seed=2", "train.learning_rate=0.5"), false},
		"another search":          {captioning(t, "data", details, "seed=2", "search.beam=1"), false},
		"an ensemble":             {captioning(t, "data", `{"members": [{"run": "a"}, {"run": "b"}]}`, "seed=2", "ensemble=2"), false},
	} {
		require.Equal(t, c.seed, len(Groups([]*track.Run{first, c.run})) == 1, why)
	}
	require.Equal(t, []track.Difference{{Key: "seed", Values: []string{"1", "2"}}}, track.Differences([]*track.Run{first, older}))
}
