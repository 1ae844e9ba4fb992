package results

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/caplab/caplab/internal/base/query"
	"github.com/caplab/caplab/lib/track"
)

// runColumns are the first columns of runs.parquet. A column follows for each
// score and setting that any run has, and then the whole record as JSON.
type runColumns struct {
	ID          string    `parquet:"id"`
	Name        string    `parquet:"name"`
	Status      string    `parquet:"status"`
	Tags        []string  `parquet:"tags,list"`
	Created     time.Time `parquet:"created,timestamp(microsecond)"`
	Elapsed     float64   `parquet:"elapsed"`
	Device      string    `parquet:"device"`
	Commit      string    `parquet:"commit"`
	Fingerprint string    `parquet:"fingerprint"`
	Note        string    `parquet:"note"`
}

func (x *exporter) writeRuns() error {
	values := make([]query.Values, len(x.runs))
	for i, run := range x.runs {
		values[i] = varying(run)
	}
	columns := varyingColumns(values)
	fields := []reflect.StructField{{Name: "Fixed", Type: reflect.TypeFor[runColumns](), Anonymous: true}}
	for i, c := range columns {
		fields = append(fields, column(i, c.name, reflect.PointerTo(c.kind)))
	}
	rowType := reflect.StructOf(append(fields, column(len(columns), "record", reflect.TypeFor[string]())))

	return writeTable(x, "runs", reflect.Zero(rowType).Interface(), func(yield func(any) bool) {
		for r, run := range x.runs {
			row := reflect.New(rowType).Elem()
			row.Field(0).Set(reflect.ValueOf(fixedColumns(run)))
			for i, c := range columns {
				if value, ok := values[r][c.key]; ok {
					row.Field(1 + i).Set(c.pointerTo(value))
				}
			}
			row.Field(1 + len(columns)).SetString(asJSON(run))
			if !yield(row.Interface()) {
				return
			}
		}
	})
}

func fixedColumns(run *track.Run) runColumns {
	var latest track.Attempt
	if len(run.Attempts) > 0 {
		latest = run.Attempts[len(run.Attempts)-1]
	}
	return runColumns{run.ID, run.Name, string(run.Status), run.Tags, run.Created, run.Elapsed, latest.Device, latest.Commit, run.Fingerprint, run.Note}
}

// varying returns the scores and the settings, under the keys that select runs.
func varying(run *track.Run) query.Values {
	values := query.Values{}
	for data, scores := range run.Scores {
		for name, score := range scores {
			values["scores."+data+"."+name] = score
		}
	}
	for key, value := range query.Flatten(run.Config) {
		values["config."+key] = value
	}
	return values
}

func column(number int, name string, kind reflect.Type) reflect.StructField {
	return reflect.StructField{Name: fmt.Sprint("Column", number), Type: kind, Tag: reflect.StructTag(fmt.Sprintf("parquet:%q", name))}
}

// asJSON is for values that were read from JSON, and so can be written as it.
func asJSON[T any](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSpace(text.String())
}
