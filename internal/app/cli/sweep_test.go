package cli

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/track"
)

func TestTwoProcessesShareOutASweep(t *testing.T) {
	data, store := t.TempDir(), track.Open(t.TempDir())
	testenv.Write(t, data, "f.ids.txt", "a\nb\nc\n")
	args := []string{"sweep", "flickr8k", "--runs", store.Dir(), "--device", "cpu", "--vary", "train.learning_rate=1e-3,1e-2", "--seeds", "2"}
	for _, setting := range []string{
		"data.captions=" + testenv.Write(t, data, "c.csv", "a.jpg,one two\nb.jpg,one two\nc.jpg,one two\n"),
		"data.features=" + testenv.Write(t, data, "f.npy", testenv.NPY("<f4", "(3, 2)", []float32{1, 2, 3, 4, 5, 6})),
		"data.min_count=1", "data.max_words=2", "decoder.name=lstm", "decoder.embedding=4", "decoder.hidden=4", "train.epochs=1", "score.metrics=quick",
	} {
		args = append(args, "--set", setting)
	}
	require.Len(t, asJSON[[]json.RawMessage](t, append(args, "--dry-run")...), 4)

	var processes [2]*exec.Cmd
	var printed, said [2]bytes.Buffer
	for i := range processes {
		processes[i] = testenv.Caplab(t, append(args, "--json")...)
		processes[i].Stdout, processes[i].Stderr = &printed[i], &said[i]
		require.NoError(t, processes[i].Start())
		t.Cleanup(func() { _ = processes[i].Process.Kill() }) // it has ended, unless the test failed
	}
	var ids [2][]string
	trained := 0
	for i, process := range processes {
		require.NoError(t, process.Wait(), &said[i])
		var runs []track.Run
		require.NoError(t, json.Unmarshal(printed[i].Bytes(), &runs))
		for _, run := range runs {
			require.Equal(t, track.Finished, run.Status)
			ids[i] = append(ids[i], run.ID)
		}
		own := strings.Count(said[i].String(), " products, in ")
		require.Positive(t, own, "process %d trained nothing", i)
		trained += own
	}
	require.Equal(t, 4, trained)
	require.Len(t, ids[0], 4)
	require.Equal(t, ids[0], ids[1])

	again := caplab(args...)
	require.Zero(t, again.status, again.stderr)
	require.Regexp(t, `^id +status +time +seed +train.learning_rate +val bleu4 +val images`, again.stdout)
	require.Len(t, asJSON[[]track.Run](t, "runs", "--runs", store.Dir()), 4)
}
