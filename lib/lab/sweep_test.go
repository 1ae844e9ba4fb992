package lab_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/track"
)

func ExampleLab_Sweep() {
	e, err := experiment.Load("flickr8k")
	if err != nil {
		panic(err)
	}
	runs, err := lab.Lab{}.Sweep(context.Background(), e, experiment.Sweep{Vary: []string{"decoder.layers=1,2,4"}, Seeds: 3})
	if err != nil {
		panic(err)
	}
	for _, run := range runs {
		fmt.Println(run.Name, run.Scores["val"]["cider"])
	}
}

func TestASweepReusesResumesAndOutlivesADivergedTrial(t *testing.T) {
	l, _ := newLab(t)
	e := onFeatures(t, "data.min_count=1", "train.learning_rate=1e-3")
	sweep := experiment.Sweep{Vary: []string{"train.learning_rate=1e-3,1e38,1e-2"}, Tag: "rates"}
	stored := func() []*track.Run {
		runs, err := l.Store().Select(`"rates" in tags`)
		require.NoError(t, err)
		return runs
	}
	_, err := l.Sweep(t.Context(), e, experiment.Sweep{Vary: []string{"train.learning_rate=1e-3,-1"}})
	require.ErrorContains(t, err, "train.learning_rate is -1")
	none, err := l.Store().List()
	require.NoError(t, err)
	require.Empty(t, none, "every trial is checked before any trains")
	before, err := l.Train(t.Context(), e)
	require.NoError(t, err)

	stopped, stop := context.WithCancel(t.Context())
	l.Status = stopAt{"run ", func() {
		if len(stored()) == 3 {
			stop()
		}
	}}
	partial, err := l.Sweep(stopped, e, sweep)
	require.ErrorIs(t, err, context.Canceled)
	require.Len(t, partial, 3)
	require.Equal(t, track.Interrupted, partial[2].Status)

	status := new(bytes.Buffer)
	l.Status = status
	runs, err := l.Sweep(t.Context(), e, sweep)
	require.NoError(t, err)
	for i, want := range []track.Status{track.Finished, track.Failed, track.Finished} {
		require.Equal(t, want, runs[i].Status)
		require.Equal(t, partial[i].ID, runs[i].ID)
		require.NotContains(t, runs[i].Scores, "test")
	}
	require.Equal(t, before.ID, runs[0].ID)
	require.Len(t, runs[2].Attempts, 2)
	require.Contains(t, runs[2].Scores["val"], "bleu1")
	require.Len(t, stored(), 3)
	require.Equal(t, 1, strings.Count(status.String(), `to try it again: lab.Lab{}.Store().Remove("`+runs[1].ID))

	_, err = l.Sweep(t.Context(), e, experiment.Sweep{Vary: []string{"train.learning_rate=1e38"}, Tag: "rates"})
	require.ErrorIs(t, err, train.ErrDiverged)
}

// square is a decoder such as a notebook cell registers: an LSTM with one option.
type square struct {
	Side int `json:"side" validate:"gte=1"`
}

func (square) Name() string { return "square" }

func TestASweepVariesTheOptionsOfARegisteredDecoder(t *testing.T) {
	decoder.Register(square{1}, func(s nn.Scope, o square, sizes decoder.Sizes) (decoder.Decoder, error) {
		return decoder.New(s, experiment.LSTM{Embedding: o.Side, Hidden: o.Side}, sizes)
	})
	l, _ := newLab(t)
	e := onFeatures(t, "data.min_count=1", "train.epochs=1")
	e.Decoder = square{1}
	runs, err := l.Sweep(t.Context(), e, experiment.Sweep{Vary: []string{"decoder.side=2..3"}})
	require.NoError(t, err)
	require.Equal(t, []track.Difference{{Key: "decoder.side", Values: []string{"2", "3"}}}, track.Differences(runs))
	require.Equal(t, track.Finished, runs[1].Status)
}
