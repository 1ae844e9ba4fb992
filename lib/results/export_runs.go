package results

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/caplab/caplab/internal/flat"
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
}

func (x *exporter) writeRuns() error {
	types := map[string]reflect.Type{}
	for _, run := range x.runs {
		for key, value := range varying(run) {
			kind := reflect.TypeOf(value)
			if kind.Kind() == reflect.Slice || types[key] != nil && types[key] != kind {
				kind = reflect.TypeFor[string]()
			}
			types[key] = kind
		}
	}
	keys := slices.Sorted(maps.Keys(types))
	fields := []reflect.StructField{{Name: "Fixed", Type: reflect.TypeFor[runColumns](), Anonymous: true}}
	for i, key := range keys {
		fields = append(fields, column(i, key, reflect.PointerTo(types[key])))
	}
	rowType := reflect.StructOf(append(fields, column(len(keys), "record", reflect.TypeFor[string]())))

	return writeTable(x, "runs", reflect.Zero(rowType).Interface(), func(yield func(any) bool) {
		for _, run := range x.runs {
			row, values := reflect.New(rowType).Elem(), varying(run)
			row.Field(0).Set(reflect.ValueOf(fixedColumns(run)))
			for i, key := range keys {
				if value, ok := values[key]; ok {
					row.Field(1 + i).Set(pointerTo(value, types[key]))
				}
			}
			row.Field(1 + len(keys)).SetString(asJSON(run))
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
	return runColumns{run.ID, run.Name, string(run.Status), run.Tags, run.Created, run.Elapsed, latest.Device, latest.Commit, run.Fingerprint}
}

// varying returns the scores and the settings, under the keys that select runs.
func varying(run *track.Run) flat.Values {
	values := flat.Values{}
	// A comma would end the name in its struct tag.
	add := func(key string, value any) { values[strings.ReplaceAll(key, ",", ";")] = value }
	for data, scores := range run.Scores {
		for name, score := range scores {
			add("scores."+data+"."+name, score)
		}
	}
	for key, value := range flat.JSON(run.Config) {
		add("config."+key, value)
	}
	return values
}

func column(number int, name string, kind reflect.Type) reflect.StructField {
	return reflect.StructField{Name: fmt.Sprint("Column", number), Type: kind, Tag: reflect.StructTag(fmt.Sprintf("parquet:%q", name))}
}

// pointerTo holds value in a column of a kind, as JSON if it is of another.
func pointerTo(value any, kind reflect.Type) reflect.Value {
	if reflect.TypeOf(value) != kind {
		value = asJSON(value)
	}
	pointer := reflect.New(kind)
	pointer.Elem().Set(reflect.ValueOf(value))
	return pointer
}

// asJSON is for values that were read from JSON, and so can be written as it.
func asJSON[T any](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSpace(text.String())
}
