package results

import (
	"encoding/json"
	"maps"
	"net/url"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"

	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/internal/base/output"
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

	// The image's own scores are nil where they were not computed.
	BLEU1               *float64 `parquet:"bleu1"`
	BLEU2               *float64 `parquet:"bleu2"`
	BLEU3               *float64 `parquet:"bleu3"`
	BLEU4               *float64 `parquet:"bleu4"`
	METEOR              *float64 `parquet:"meteor"`
	ROUGEL              *float64 `parquet:"rouge_l"`
	CIDEr               *float64 `parquet:"cider"`
	BERTScoreP          *float64 `parquet:"bertscore_p"`
	BERTScoreR          *float64 `parquet:"bertscore_r"`
	BERTScoreF1         *float64 `parquet:"bertscore_f1"`
	BERTScorePRescaled  *float64 `parquet:"bertscore_p_rescaled"`
	BERTScoreRRescaled  *float64 `parquet:"bertscore_r_rescaled"`
	BERTScoreF1Rescaled *float64 `parquet:"bertscore_f1_rescaled"`
	ObjectF1            *float64 `parquet:"object_f1"`
	CountAccuracy       *float64 `parquet:"count_accuracy"`
}

// evaluations yields each run's own evaluation of each split that it has one of.
func (x *exporter) evaluations(yield func(*track.Run, *Evaluation) bool) {
	for _, run := range x.runs {
		splits, err := evaluationKeys(run)
		if err != nil {
			x.skip("captions", run, err)
			continue
		}
		for _, split := range slices.Sorted(maps.Keys(splits)) {
			if e, err := Of(run, split); err != nil {
				x.skip(split+" captions", run, err)
			} else if !yield(run, e) {
				return
			}
		}
	}
}

func (x *exporter) predictions(yield func(PredictionRow) bool) {
	fields := reflect.VisibleFields(reflect.TypeFor[PredictionRow]())
	for run, e := range x.evaluations {
		for _, item := range e.Items {
			row := PredictionRow{Run: run.ID, Split: e.Source.Split, Evaluation: e.Key, Image: item.ID, Caption: item.Caption, References: item.References}
			for i, field := range fields {
				if value, ok := e.PerImage[item.ID][score.Metric(field.Tag.Get("parquet"))]; ok && field.Type.Kind() == reflect.Pointer {
					reflect.ValueOf(&row).Elem().Field(i).Set(reflect.ValueOf(&value))
				}
			}
			if !yield(row) {
				return
			}
		}
	}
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
