package results

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/lib/track"
)

// ExportOptions ask for files beside the Parquet tables.
type ExportOptions struct {
	// CSV writes each table as CSV too. Text that a spreadsheet would take for a
	// formula gets an apostrophe before it.
	CSV bool
	// COCO writes each run's captions for each split as coco/RUN-SPLIT.json.
	COCO bool
	// Force replaces files that caplab did not write, or that were edited since.
	Force bool
}

// Export writes runs.parquet, metrics.parquet with every logged point, and
// predictions.parquet to dir, and returns the files that it wrote. It holds one
// run in memory at a time. If a run's points or captions are damaged, Export
// writes all the rest and names it in the error. If a file of the user's is in
// the way, it writes nothing.
func Export(dir string, runs []*track.Run, options ExportOptions) (files []string, err error) {
	return ExportContext(context.Background(), dir, runs, options)
}

// ExportContext is an [Export] that stops when ctx ends, and then leaves dir's files as they were.
func ExportContext(ctx context.Context, dir string, runs []*track.Run, options ExportOptions) (files []string, err error) {
	if len(runs) == 0 {
		return nil, errors.New("there are no runs to export")
	}
	x := &exporter{ctx: ctx, batch: output.NewBatch(ctx, options.Force), dir: dir, csv: options.CSV}
	defer x.batch.Close()
	seen := map[string]bool{}
	for _, run := range runs {
		if !seen[run.ID] {
			x.runs, seen[run.ID] = append(x.runs, run), true
		}
	}
	err = x.writeRuns()
	if err == nil {
		err = writeTable(x, "metrics", MetricRow{}, x.metrics)
	}
	if err == nil {
		err = x.writePredictions()
	}
	if err == nil && options.COCO {
		err = x.writeCOCO()
	}
	if err == nil {
		err = x.batch.Commit()
	}
	if err != nil {
		return nil, err
	}
	return x.files, errors.Join(x.damage...)
}

type exporter struct {
	ctx    context.Context
	batch  *output.Batch
	dir    string
	csv    bool
	runs   []*track.Run
	files  []string
	damage []error
}

// add prepares a file of the export.
func (x *exporter) add(path string, write func(io.Writer) error) error {
	x.files = append(x.files, path)
	return x.batch.Add(path, write)
}

// skip notes damage once, however many files it is met for.
func (x *exporter) skip(what string, run *track.Run, cause error) {
	err := fmt.Errorf("the %s of run %s are left out: %w", what, run.ID, cause)
	if !slices.ContainsFunc(x.damage, func(other error) bool { return other.Error() == err.Error() }) {
		x.damage = append(x.damage, err)
	}
}

// A MetricRow is a row of metrics.parquet.
type MetricRow struct {
	// Run is the run's id.
	Run string `parquet:"run,dict"`
	track.Point
}

func (x *exporter) metrics(yield func(MetricRow) bool) {
	for _, run := range x.runs {
		points, err := run.Points()
		if err != nil {
			x.skip("points", run, err)
		}
		for _, name := range slices.Sorted(maps.Keys(points)) {
			for _, point := range points[name] {
				if !yield(MetricRow{run.ID, point}) {
					return
				}
			}
		}
	}
}

// Tables is an export, read back.
type Tables struct {
	Runs        []*track.Run
	Metrics     []MetricRow
	Predictions []PredictionRow
}

// ReadExport reads what [Export] wrote to dir, all of it into memory.
func ReadExport(dir string) (*Tables, error) {
	path := filepath.Join(dir, "runs.parquet")
	records, err := fileio.ReadParquet[struct {
		Record string `parquet:"record"`
	}](path)
	if err != nil {
		return nil, err
	}
	tables := &Tables{Runs: make([]*track.Run, len(records))}
	for i, row := range records {
		if err := json.Unmarshal([]byte(row.Record), &tables.Runs[i]); err != nil {
			return nil, fmt.Errorf("%s is damaged: %w", path, err)
		}
	}
	if tables.Metrics, err = fileio.ReadParquet[MetricRow](filepath.Join(dir, "metrics.parquet")); err != nil {
		return nil, err
	}
	if tables.Predictions, err = readPredictions(filepath.Join(dir, "predictions.parquet")); err != nil {
		return nil, err
	}
	return tables, nil
}
