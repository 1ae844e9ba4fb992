package train

import (
	"encoding/binary"
	"math"
	"os"
	"testing"

	"github.com/nlpodyssey/safetensors"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/tensorfile"
	"github.com/caplab/caplab/lib/nn"
)

// rewrite changes a run's best and last checkpoints.
func rewrite(t *testing.T, runDir string, change func(content []byte) []byte) {
	t.Helper()
	for _, name := range []string{Best, Last} {
		content, err := os.ReadFile(checkpointPath(runDir, name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(checkpointPath(runDir, name), change(content), 0o644))
	}
}

func TestADamagedCheckpointIsRefusedWhereverItIsRead(t *testing.T) {
	run := newRun(t)
	job := newJob(t, run, 1)
	require.NoError(t, Store(job.Model, run.Dir()))
	requireRefused := func(why string) {
		t.Helper()
		_, err := Restore(job.Model, run.Dir(), Best)
		require.ErrorContains(t, err, "best.safetensors is damaged: "+why)
		pack := t.TempDir()
		_, err = Strip(run.Dir(), Best, pack)
		require.ErrorContains(t, err, "best.safetensors is damaged: "+why)
		require.NoFileExists(t, checkpointPath(pack, Best))
		require.ErrorContains(t, Fit(t.Context(), newJob(t, run, 1)), "last.safetensors is damaged: "+why)
	}
	flip := func(content []byte) []byte {
		content[len(content)-4] ^= 1
		return content
	}
	rewrite(t, run.Dir(), flip)
	requireRefused("its checksum does not match")
	rewrite(t, run.Dir(), flip)

	// The first release wrote no checksum.
	rewrite(t, run.Dir(), func(content []byte) []byte {
		stored, err := safetensors.Deserialize(content)
		require.NoError(t, err)
		views := map[string]safetensors.TensorView{}
		for _, tensor := range stored.Tensors() {
			views[tensor.Name] = tensor.TensorView
		}
		content, err = safetensors.Serialize(views, map[string]string{stateNote: `{"step": 3}`})
		require.NoError(t, err)
		return content
	})
	old, err := Restore(job.Model, run.Dir(), Best)
	require.NoError(t, err)
	require.Equal(t, Checkpoint{Path: old.Path, Step: 3}, old)
	pack := t.TempDir()
	_, err = Strip(run.Dir(), Best, pack)
	require.NoError(t, err)
	packed, err := Restore(job.Model, pack, Best)
	require.NoError(t, err)
	require.True(t, packed.Verified)

	rewrite(t, run.Dir(), func(content []byte) []byte {
		binary.LittleEndian.PutUint32(content[8+binary.LittleEndian.Uint64(content):], math.Float32bits(float32(math.NaN())))
		return content
	})
	requireRefused("tensor decoder.")
	_, err = Restore(job.Model, run.Dir(), Best)
	require.ErrorIs(t, err, tensorfile.ErrDamaged)
}

func TestAModelThatFitsButCannotBeTrainedIsRefused(t *testing.T) {
	job := newJob(t, newRun(t), 1)
	for i := 0; ; i++ { // until the weights alone all but fill the machine
		if nn.Try(func() { job.Model.Params.At("extra", i).Param("weight", nn.Constant(0), 1<<26) }) != nil {
			break
		}
	}
	require.ErrorContains(t, Fit(t.Context(), job), "the model is too large for this machine: training its")
}
