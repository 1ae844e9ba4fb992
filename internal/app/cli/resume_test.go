package cli

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nlpodyssey/safetensors"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/track"
)

func TestMain(m *testing.M) { testenv.Main(m, Main) }

func TestCtrlCAndKillBothResumeToTheSameWeights(t *testing.T) {
	data, broken := t.TempDir(), track.Open(t.TempDir())
	require.NoError(t, dataset.DrawScenes(data, 200, 1))
	command := func(runs string) []string {
		args := []string{"train", "demo-small", "--data", data, "--runs", runs, "--device", "cpu"}
		for _, setting := range []string{
			"encoder.size=16", "encoder.grid=2", "decoder.width=16", "decoder.dropout=0.1", "train.batch=2", "train.epochs=15",
			"train.checkpoint_seconds=0.05", "score.splits=val",
		} {
			args = append(args, "--set", setting)
		}
		return args
	}
	current := func() *track.Run {
		runs, err := broken.List()
		require.NoError(t, err)
		require.LessOrEqual(t, len(runs), 1)
		return append(runs, &track.Run{})[0]
	}

	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		start := current().Metrics["train/loss"].LastStep
		process := testenv.Caplab(t, command(broken.Dir())...)
		process.Stderr = t.Output()
		require.NoError(t, process.Start())
		for deadline := time.Now().Add(3 * time.Minute); current().Metrics["train/loss"].LastStep < start+150; time.Sleep(5 * time.Millisecond) {
			require.True(t, time.Now().Before(deadline), "training did not start")
		}
		require.NoError(t, process.Process.Signal(signal))
		require.Error(t, process.Wait())
		if signal == syscall.SIGINT {
			require.Equal(t, exitInterrupted, process.ProcessState.ExitCode())
		}
		require.Equal(t, track.Interrupted, current().Status)
	}
	resumed, unbroken := asJSON[track.Run](t, command(broken.Dir())...), asJSON[track.Run](t, command(t.TempDir())...)

	require.Len(t, resumed.Attempts, 3)
	for _, run := range []track.Run{resumed, unbroken} {
		require.Contains(t, run.Metrics, "train/loss")
		maps.DeleteFunc(run.Metrics, func(name string, _ track.Summary) bool { return strings.HasPrefix(name, "system/") })
	}
	require.Equal(t, unbroken.Metrics, resumed.Metrics)
	require.Equal(t, unbroken.Scores, resumed.Scores)
	for _, name := range []string{"last", "best"} {
		want, got := tensorsOf(t, unbroken, name), tensorsOf(t, resumed, name)
		require.NotEmpty(t, want)
		require.Equal(t, want, got)
	}
	log, err := os.ReadFile(filepath.Join(resumed.Dir, "log.txt"))
	require.NoError(t, err)
	require.Regexp(t, `(?s)resuming after step \d{3}.*resuming after step \d{3}`, string(log))
}

func tensorsOf(t *testing.T, run track.Run, checkpoint string) map[string][]byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(run.Dir, "checkpoints", checkpoint+".safetensors"))
	require.NoError(t, err)
	file, err := safetensors.Deserialize(content)
	require.NoError(t, err)
	tensors := map[string][]byte{}
	for _, tensor := range file.Tensors() {
		tensors[tensor.Name] = tensor.TensorView.Data()
	}
	return tensors
}
