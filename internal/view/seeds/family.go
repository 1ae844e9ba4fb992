package seeds

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/run"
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

// captioningFamily lists all that shapes a captioning run's training but its
// seed and its data. It adds the search and the protocol, since scores that
// differ in those have no mean.
func captioningFamily(tracked *track.Run) (parts []string, ok bool) {
	r, err := run.Read(tracked)
	if err != nil || r.Family == "" {
		return nil, false
	}
	for _, network := range r.Networks(tracked.ID) {
		parts = append(parts, digest(network))
	}
	slices.Sort(parts)
	return append(parts, fmt.Sprint(r.Settings.Search), r.Settings.Score.Protocol, r.Objective, r.Adapter, origin(tracked, r)), true
}

func digest(n spec.Network) string {
	settings := n.Settings
	if settings.Seed = 0; n.Code == "" && settings.HasOwnDecoder() {
		return n.Run // with no digest, the code may be any
	}
	// The options of a decoder or a loss that this program lacks are known only as JSON.
	options, _ := json.Marshal([]interface{ Name() string }{settings.Decoder, settings.Loss}) // they were just decoded
	digest, _ := settings.Digest()
	pin := cmp.Or(n.Encoder, new(spec.Pin))
	return fmt.Sprint(digest, string(options), pin.SHA256, pin.Preprocessing, n.Code)
}

// origin names the run whose weights training started from, if any. A
// self-critical run's parent is its own first stage, so it is that one's.
func origin(tracked *track.Run, r run.Record) string {
	if r.Settings.Train.Init == "" || len(r.Parents) == 0 {
		return ""
	} else if len(r.Members) > 0 {
		return r.Settings.Train.Init
	}
	if r.Settings.SelfCritical.Epochs > 0 {
		if first, err := track.ReadRun(filepath.Join(filepath.Dir(tracked.Dir), filepath.Base(r.Parents[0]))); err == nil {
			if stage, err := run.Read(first); err == nil && len(stage.Parents) > 0 {
				return stage.Parents[0]
			}
		}
	}
	return r.Parents[0]
}
