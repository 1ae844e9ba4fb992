// Package runtest makes captioning runs for tests, with real data and scores but no model.
package runtest

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// Hostile is text that would run if a page took it for HTML.
const Hostile = `</script><img src=x onerror="console.error('ran')">`

// A Bench is a store, and generated scenes for its runs to caption.
type Bench struct {
	Store    track.Store
	Settings experiment.Experiment
	Data     *dataset.Dataset
	// Steps is how many losses a run logs.
	Steps int64

	t testing.TB
}

// New makes a bench in temporary folders.
func New(t testing.TB) Bench {
	t.Helper()
	b := Bench{Store: track.Open(t.TempDir()), Settings: experiment.Default(), Steps: 60, t: t}
	b.Settings.Data.Dir, b.Settings.Data.ValShare, b.Settings.Data.TestShare = t.TempDir(), 0.4, 0.3
	require.NoError(t, dataset.DrawScenes(b.Settings.Data.Dir, 80, 1))
	var err error
	b.Data, err = dataset.Load(b.Settings.Data)
	require.NoError(t, err)
	return b
}

// Run makes a finished run of three epochs. Each word of its captions is a
// reference's, or with the chance of slip is [Hostile]. The slip is also its
// setting train.label_smoothing. Its evaluations sample their first image.
func (b Bench) Run(name string, seed uint64, slip float64) *track.Run {
	b.t.Helper()
	settings, random := b.Settings, rand.New(rand.NewPCG(seed, math.Float64bits(slip)))
	settings.Name, settings.Seed, settings.Train.LabelSmoothing = name, seed, slip
	captioned := func(split string) []score.Item {
		items := dataset.Items(b.Data.Split(split))
		for i, item := range items {
			items[i].References = []string{item.References[0], "there is " + item.References[0]}
			words := strings.Fields(item.References[0])
			for k := range words {
				if random.Float64() < slip {
					words[k] = Hostile
				}
			}
			items[i].Caption = strings.Join(words, " ")
		}
		return items
	}
	run, err := track.Record(b.Store, track.Spec{Name: name, Minimize: []string{"train/loss"}}, settings, func(w *track.Writer) error {
		for step := range b.Steps {
			w.Log("train/loss", step+1, 3*float64(step+1)/float64(b.Steps), slip+math.Exp(-4*float64(step)/float64(b.Steps))+random.Float64()/10)
		}
		for epoch := 1; epoch <= 3; epoch++ {
			var rows []results.EpochCaption
			for _, item := range captioned(dataset.Val) {
				rows = append(rows, results.EpochCaption{Epoch: epoch, Image: item.ID, Caption: item.Caption})
			}
			require.NoError(b.t, track.WriteTable(w, "captions", epoch, rows))
		}
		val, test := b.evaluate(w, dataset.Val, captioned(dataset.Val)), b.evaluate(w, dataset.Test, captioned(dataset.Test))
		config, err := json.Marshal(settings)
		w.Amend(config, fmt.Appendf(nil, `{"evaluations": {"val": %q, "test": %q}}`, val, test))
		return err
	})
	require.NoError(b.t, err)
	return run
}

// evaluate stores an evaluation, and returns its key.
func (b Bench) evaluate(w *track.Writer, split string, items []score.Item) string {
	e, err := results.Evaluate(b.t.Context(), items, score.Options{Metrics: []score.Metric{score.BLEU4, score.CIDEr}})
	require.NoError(b.t, err)
	img, err := imagefile.Decode(b.Data.Split(split)[0].Path)
	require.NoError(b.t, err)
	thumbnail, err := imagefile.Thumbnail(img, 64)
	require.NoError(b.t, err)
	e.Source = results.Source{Run: w.ID(), Split: split, Epoch: 2}
	e.Samples = []results.Sample{{
		Image: items[0].ID, Thumbnail: thumbnail, Width: 1, Height: 0.8,
		Words: []string{"left", Hostile}, Attention: []float32{0.5, 0, 0.5, 0, 0, 0, 0, 1},
	}}
	require.NoError(b.t, e.Save(w.Dir()))
	w.SetScores(split, e.Signature, map[string]float64{"bleu4": e.Scores[score.BLEU4], "cider": e.Scores[score.CIDEr]})
	return e.Key
}
