package track

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestANameAndANoteOutliveTheRunsWriter(t *testing.T) {
	store := Open(t.TempDir())
	w, err := store.Create(Spec{Name: "first"})
	require.NoError(t, err)
	live, err := ReadRun(w.Dir())
	require.NoError(t, err)
	require.NoError(t, live.Rename("second"))
	require.NoError(t, live.SetNote("Why not?"))
	require.Error(t, live.Rename(" "))
	w.Log("train/loss", 1, 0, 2)
	_, err = w.Close(Finished, nil)
	require.NoError(t, err)
	require.NoError(t, live.Amend(func(*Run) error { return nil }))
	require.NoError(t, live.Rename("third"))
	for _, name := range []string{"first", "second", "third"} {
		run, err := store.Find(name)
		require.NoError(t, err)
		require.Equal(t, []string{"first", "second", "third", "Why not?"}, append(run.Former, run.Name, run.Note))
	}
	noted, err := store.Select(`note contains "not" and name == "third"`)
	require.NoError(t, err)
	require.Len(t, noted, 1)

	_, err = noted[0].Metric("loss")
	require.ErrorIs(t, err, ErrNoMetric)
	require.ErrorContains(t, err, "it has: train/loss")
}
