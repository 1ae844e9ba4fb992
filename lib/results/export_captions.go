package results

import (
	"encoding/json"
	"maps"
	"net/url"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/run"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// A PredictionRow is a row of predictions.parquet: a run's caption for an
// image, from the evaluation that [Of] returns for its split.
type PredictionRow struct {
	// Run is the run's id, and Evaluation the evaluation's key.
	Run        string   `parquet:"run,dict"`
	Split      string   `parquet:"split,dict"`
	Evaluation string   `parquet:"evaluation,dict"`
	Image      string   `parquet:"image"`
	Caption    string   `parquet:"caption"`
	References []string `parquet:"references,list"`
	// Prompt is what the data asks about the image, if anything.
	Prompt string `parquet:"prompt,optional"`

	// Scores are the image's own. In the file each metric has a column, which is null where it was not computed.
	Scores map[score.Metric]float64 `parquet:"-"`
}

// evaluations yields each run's own evaluation of each split that it has one of.
func (x *exporter) evaluations(yield func(*track.Run, *Evaluation) bool) {
	for _, r := range x.runs {
		record, err := run.Read(r)
		if err != nil {
			x.skip("captions", r, err)
			continue
		}
		for _, split := range slices.Sorted(maps.Keys(record.Evaluations)) {
			if e, err := Of(r, split); err != nil {
				x.skip(split+" captions", r, err)
			} else if !yield(r, e) {
				return
			}
		}
	}
}

func (x *exporter) writePredictions() error {
	var present []score.Metric
	for _, run := range x.runs {
		if _, err := Settings(run); err != nil { // another program's scores may have any name
			continue
		}
		for _, scores := range run.Scores {
			for name := range scores {
				present = append(present, score.Metric(name))
			}
		}
	}
	metrics := score.Metrics(present...)
	fields := []reflect.StructField{{Name: "Fixed", Type: reflect.TypeFor[PredictionRow](), Anonymous: true}}
	for i, metric := range metrics {
		fields = append(fields, column(i, string(metric), reflect.TypeFor[*float64]()))
	}
	rowType := reflect.StructOf(fields)
	return writeTable(x, "predictions", reflect.Zero(rowType).Interface(), func(yield func(any) bool) {
		for run, e := range x.evaluations {
			for _, item := range e.Items {
				row := reflect.New(rowType).Elem()
				row.Field(0).Set(reflect.ValueOf(PredictionRow{run.ID, e.Source.Split, e.Key, item.ID, item.Caption, item.References, item.Prompt, nil}))
				for i, metric := range metrics {
					if value, ok := e.PerImage[item.ID][metric]; ok {
						row.Field(1 + i).Set(reflect.ValueOf(&value))
					}
				}
				if !yield(row.Interface()) {
					return
				}
			}
		}
	})
}

func readPredictions(path string) ([]PredictionRow, error) {
	rows, err := fileio.ReadParquet[PredictionRow](path)
	if err != nil {
		return nil, err
	}
	next := 0
	return rows, fileio.ScanParquet[PredictionRow](path, nil, func(group parquet.RowGroup) error {
		columns := group.Schema().Columns()
		_, err := parquet.CopyRows(parquet.RowWriterFunc(func(batch []parquet.Row) (int, error) {
			for _, values := range batch {
				rows[next].Scores = map[score.Metric]float64{}
				for _, value := range values {
					if value.Kind() == parquet.Double {
						rows[next].Scores[score.Metric(columns[value.Column()][0])] = value.Double()
					}
				}
				next++
			}
			return len(batch), nil
		}), group.Rows())
		return err
	})
}

type cocoResult struct {
	Image   json.RawMessage `json:"image_id"` // a number or a string
	Caption string          `json:"caption"`
}

func (x *exporter) writeCOCO() error {
	for run, e := range x.evaluations {
		// A run may come from anyone, so its id must not lead out of the folder.
		file := filepath.Join(x.dir, "coco", url.PathEscape(run.ID+"-"+e.Source.Split)+".json")
		if err := output.AddJSON(x.batch, file, cocoResults(e.Items)); err != nil {
			return err
		}
		x.files = append(x.files, file)
	}
	return nil
}

// wholeNumber is an id that JSON can hold as a number, and give back as it was.
var wholeNumber = regexp.MustCompile(`^(0|[1-9]\d{0,18})$`)

// cocoResults names the images as COCO's tools expect: by the ids that their
// annotations define, or else by the numbers in their files' names. Where neither
// gives each image one of its own, they keep their names.
func cocoResults(items []score.Item) []cocoResult {
	for _, idOf := range []func(score.Item) string{
		func(item score.Item) string { return item.AnnotationID },
		func(item score.Item) string {
			if number := imagename.Parse(item.ID).Number(); len(number) <= 15 { // a longer one is a hash or a time
				return number
			}
			return ""
		},
	} {
		var results []cocoResult
		seen := map[string]bool{"": true}
		for _, item := range items {
			id := idOf(item)
			if seen[id] {
				break
			}
			if seen[id] = true; !wholeNumber.MatchString(id) {
				id = asJSON(id)
			}
			results = append(results, cocoResult{json.RawMessage(id), item.Caption})
		}
		if len(results) == len(items) {
			return results
		}
	}
	named := make([]cocoResult, len(items))
	for i, item := range items {
		named[i] = cocoResult{json.RawMessage(asJSON(item.ID)), item.Caption}
	}
	return named
}
