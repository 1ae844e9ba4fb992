package track

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// The run in testdata is never made anew: every later release must open it whole.
func TestARunOfFormat1Opens(t *testing.T) {
	run := must(ReadRun("testdata/format-1"))
	require.Len(t, must(Where([]*Run{run}, `rate == 0.25 and "fixture" in tags and val.accuracy == 0.5 and data_fingerprint == "d1"`)), 1)
	var losses []float64
	for _, point := range must(run.Metric("loss")) {
		losses = append(losses, point.Value)
	}
	require.Equal(t, "[3 NaN 0 +Inf] {4 +Inf 3 0 2}", fmt.Sprint(losses, run.Metrics["loss"]))
	require.Len(t, must(run.Points()), 3)
	require.Positive(t, must(run.Metric("system/memory_mib"))[0].Value)

	type mistake struct {
		Word string `parquet:"word"`
	}
	require.Equal(t, []mistake{{"teh"}}, must(ReadTable[mistake](run, "mistakes")))
	require.Equal(t, "try a lower rate\n", string(must(fs.ReadFile(run.Files(), "notes/idea.txt"))))

	resumed := run.Attempts[1]
	require.Len(t, resumed.Commit, 40)
	require.Contains(t, string(must(os.ReadFile(filepath.Join(run.Dir, resumed.Diff)))), "+const rate = 0.25")
	require.Contains(t, string(must(os.ReadFile(filepath.Join(run.Dir, resumed.Modules)))), "parquet-go v0.32.1")
}

func TestNoFlippedBitInARecordCausesAPanic(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/format-1")))
	path := filepath.Join(dir, runFile)
	flipEachByte(t, path, func() {
		if run, err := ReadRun(dir); err != nil {
			require.ErrorContains(t, err, path)
		} else {
			require.Equal(t, Finished, run.Status)
			require.NoError(t, Sort([]*Run{run}, "id"))
		}
	})
}

// The first runs have only the checksums of Parquet's own pages.
func TestNoFlippedBitInAnUnsealedSegmentCausesAPanic(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("../lab/testdata/format-1")))
	run := must(ReadRun(dir))
	flipEachByte(t, segmentPath(filepath.Join(dir, metricsDir), 0), func() {
		if points, err := run.Points(); err != nil {
			require.ErrorContains(t, err, "is damaged")
		} else {
			require.Len(t, points["train/loss"], 72)
		}
	})
}

// flipEachByte flips one bit in each of a file's last 3,000 bytes in turn, and calls check.
func flipEachByte(t *testing.T, path string, check func()) {
	sound, file := must(os.ReadFile(path)), must(os.OpenFile(path, os.O_WRONLY, 0))
	for at := max(len(sound)-3000, 0); at < len(sound); at++ {
		b := sound[at]
		must(file.WriteAt([]byte{b ^ 1<<(at%8)}, int64(at)))
		check()
		must(file.WriteAt([]byte{b}, int64(at)))
	}
	require.NoError(t, file.Close())
}
