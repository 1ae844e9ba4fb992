package results

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/testenv"
)

func TestAnExportSuitsSparkAndKeepsLongSeeds(t *testing.T) {
	runs, dir := exportable(t, 3), t.TempDir()
	runs[0].Config = json.RawMessage(`{"seed": 1234567890123456789, "wide": 9876543210987654321, "mixed": 1234567890123456789, "LR": 1, "lr": 2, "lr_2": 3}`)
	runs[1].Config = json.RawMessage(`{"seed": 1234567890123456788, "wide": 7, "mixed": 0.5}`)
	_, err := Export(dir, runs, ExportOptions{CSV: true})
	require.NoError(t, err)
	require.Contains(t, exported(t, dir, "runs.csv"), ",1234567890123456789,9876543210987654321,")
	tables, err := filepath.Glob(filepath.Join(dir, "*.parquet"))
	require.NoError(t, err)
	require.Equal(t, `config.LR [1.0, None]
config.lr_3 [2.0, None]
config.lr_2 [3.0, None]
config.mixed ['1234567890123456789', '0.5']
config.seed [1234567890123456789, 1234567890123456788]
config.wide [9876543210987654321, 7]
`, testenv.Python(t, "testdata/spark.py", append(tables, filepath.Join(runs[0].Dir, "metrics", "00000000.parquet"))...))
}

func TestAnExportReplacesOnlyAnExport(t *testing.T) {
	runs, dir := exportable(t, 3), t.TempDir()
	options := ExportOptions{CSV: true}
	_, err := Export(dir, runs[:1], options)
	require.NoError(t, err)
	_, err = Export(dir, runs[1:], options)
	require.NoError(t, err)

	before := exported(t, dir, "runs.parquet")
	edited := exported(t, dir, "predictions.csv") + "my note\n"
	testenv.Write(t, dir, "predictions.csv", edited)
	files, err := Export(dir, runs, options)
	require.ErrorIs(t, err, output.ErrInTheWay)
	require.Empty(t, files)
	require.Equal(t, before, exported(t, dir, "runs.parquet"))
	require.Equal(t, edited, exported(t, dir, "predictions.csv"))

	options.Force = true
	_, err = Export(dir, runs, options)
	require.NoError(t, err)
	require.NotContains(t, exported(t, dir, "predictions.csv"), "my note")
}

// An endsLater context is cancelled once it has been asked about often enough.
type endsLater struct {
	context.Context
	left int
}

func (c *endsLater) Err() error {
	if c.left--; c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestAnExportThatIsStoppedMidwayLeavesNothing(t *testing.T) {
	runs, dir := exportable(t, 1000), t.TempDir()
	ctx := &endsLater{t.Context(), 500}
	_, err := ExportContext(ctx, dir, runs, ExportOptions{CSV: true})
	require.ErrorIs(t, err, context.Canceled)
	require.Greater(t, ctx.left, -10, "it stops at once")
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
}
