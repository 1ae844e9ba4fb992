package cell

import (
	"testing"

	"github.com/janpfeifer/gonb/gonbui/protocol"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/lib/track"
)

func TestALabelOutlastsARestartAndIsItsNotebooksAlone(t *testing.T) {
	t.Setenv("CAPLAB_RUNS", t.TempDir())
	t.Setenv(protocol.GONB_TMP_DIR_ENV, t.TempDir())
	record := func(width int) *track.Run {
		run, err := track.Record(track.Open(""), track.Spec{Name: "gru"}, map[string]int{"seed": 1, "width": width}, func(*track.Writer) error { return nil })
		require.NoError(t, err)
		return run
	}
	first := record(8)
	require.Equal(t, first.ID, Run("gru").ID, "a name that one run has")
	Keep("gru", first)
	second := record(16)
	require.Equal(t, first.ID, Run("gru").ID)

	t.Setenv(protocol.GONB_TMP_DIR_ENV, t.TempDir())
	require.Equal(t, first.ID, Run("gru").ID)
	t.Chdir(t.TempDir())
	_, err := labelled("gru")
	require.ErrorContains(t, err, `2 runs have the name "gru"`)
	require.ErrorContains(t, err, second.ID)
}

func TestALabelThatWasNotKeptNamesItsCell(t *testing.T) {
	t.Setenv("CAPLAB_RUNS", t.TempDir())
	t.Setenv(protocol.GONB_TMP_DIR_ENV, t.TempDir())
	_, err := labelled("sweep")
	require.ErrorContains(t, err, `run the cell with cell.Keep("sweep", …) first`)
}
