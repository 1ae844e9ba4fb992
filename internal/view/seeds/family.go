package seeds

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/track"
)

// family returns a digest that is equal for runs that are seeds of each other,
// and the run's seed. A run with no seed is a family of its own.
func family(run *track.Run) (digest, seed string) {
	var settings map[string]json.RawMessage
	if json.Unmarshal(run.Config, &settings) != nil || settings["seed"] == nil {
		return run.ID, ""
	}
	seed = string(settings["seed"])
	parts, captioning := captioningFamily(run)
	if !captioning { // of another program's settings, any may shape its training
		for _, key := range []string{"seed", "name", "tags"} {
			delete(settings, key)
		}
		digest, _ = cache.Key(settings) // what was just decoded encodes
		parts = []string{digest}
	}
	digest, _ = cache.Key(append(parts, run.DataFingerprint))
	return digest[:16], seed
}

// A network is what a run's details say of one trained model.
type network struct {
	Run      string                `json:"run"`
	Settings experiment.Experiment `json:"settings"`
	Encoder  struct {
		SHA256        string `json:"sha256"`
		Preprocessing string `json:"preprocessing"`
	} `json:"encoder"`
	Code      string `json:"code"`
	Adapter   string `json:"adapter"`
	Objective string `json:"objective"`
}

type details struct {
	network
	Parents []string  `json:"parents"`
	Members []network `json:"members"`
}

func read(run *track.Run) (d details, ok bool) {
	if run.Details != nil && json.Unmarshal(run.Details, &d) != nil {
		return d, false
	}
	d.Run = run.ID
	return d, json.Unmarshal(run.Config, &d.Settings) == nil && (d.Settings.Pretrained() || d.Settings.Decoder != nil && d.Settings.Encoder.Name != "")
}

// captioningFamily lists all that shapes a captioning run's training but its
// seed and its data. It adds the search and the protocol, since scores that
// differ in those have no mean.
func captioningFamily(run *track.Run) (parts []string, ok bool) {
	d, ok := read(run)
	if !ok {
		return nil, false
	}
	parts = []string{fmt.Sprint(d.Settings.Search), d.Settings.Score.Protocol}
	if len(d.Members) == 0 {
		return append(parts, d.digest(), origin(run, d)), true
	}
	for _, member := range d.Members {
		parts = append(parts, member.digest())
	}
	slices.Sort(parts[2:])
	return append(parts, d.Settings.Train.Init), true
}

func (n network) digest() string {
	settings := n.Settings
	if settings.Seed = 0; n.Code == "" && settings.BuiltInVersion() == "" {
		return n.Run // the first release kept no digest of a user's code, which may then be any
	}
	// The options of a decoder or a loss that this program lacks are known only as JSON.
	options, _ := json.Marshal([]interface{ Name() string }{settings.Decoder, settings.Loss}) // they were just decoded
	digest, _ := settings.Digest()
	return fmt.Sprint(digest, string(options), n.Encoder, n.Code, n.Objective, n.Adapter)
}

// origin names the run whose weights training started from, if any. A
// self-critical run's parent is its own first stage, so it is that one's.
func origin(run *track.Run, d details) string {
	if d.Settings.Train.Init == "" || len(d.Parents) == 0 {
		return ""
	}
	if d.Settings.SelfCritical.Epochs > 0 {
		if first, err := track.ReadRun(filepath.Join(filepath.Dir(run.Dir), filepath.Base(d.Parents[0]))); err == nil {
			if stage, ok := read(first); ok && len(stage.Parents) > 0 {
				return stage.Parents[0]
			}
		}
	}
	return d.Parents[0]
}

// IsImported reports whether a run is captions from elsewhere, which have no seed, no model and no training time.
func IsImported(run *track.Run) bool { return gjson.GetBytes(run.Config, "imported.file").Exists() }
