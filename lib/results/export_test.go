package results

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// exportable returns a long captioning run full of awkward text, and a short run of another program.
func exportable(t *testing.T, steps int64) []*track.Run {
	t.Helper()
	store := track.Open(t.TempDir())
	type settings struct {
		Rate  float64 `json:"rate"`
		Mixed float64 `json:"mixed"`
		Sizes []int   `json:"sizes"`
	}
	long, err := track.Record(store, track.Spec{Name: "=1+1", Tags: []string{"a", "b"}}, settings{0, 2, []int{1, 2}}, func(w *track.Writer) error {
		for step := range steps {
			w.Log("loss", step, 0, -0.5)
		}
		w.SetScores("val", "", map[string]float64{"cider": 0})
		e, err := Evaluate(t.Context(), []score.Item{
			{ID: "COCO_val2014_000000000042.jpg", Caption: "a dog", References: []string{"a dog", "one, \"two\""}},
			{ID: "val2017/7.jpg", Caption: "@cat", References: []string{"none"}},
		}, score.Options{Metrics: []score.Metric{score.ROUGEL}})
		if err != nil {
			return err
		}
		e.Source.Split = "val"
		err = e.Save(w.Dir())
		w.Amend([]byte(`{"rate": 0, "mixed": 2, "sizes": [1, 2]}`), []byte(`{"evaluations": {"val": "`+e.Key+`"}}`))
		return err
	})
	require.NoError(t, err)
	short, err := track.Record(store, track.Spec{Name: "other"}, map[string]string{"mixed": "-x", "=odd, \"key\"": "\xff"}, func(w *track.Writer) error {
		w.Log("loss", 3, 0, math.NaN())
		return nil
	})
	require.NoError(t, err)
	return []*track.Run{long, short}
}

func exported(t *testing.T, dir, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(content)
}

func TestOtherToolsReadEveryPointOfAnExport(t *testing.T) {
	runs, dir := exportable(t, 140_000), t.TempDir()
	_, err := Export(dir, runs, ExportOptions{CSV: true})
	require.NoError(t, err)
	require.Regexp(t, `^runs 2 2\nmetrics 1400\d\d 1400\d\d\npredictions 2 2\n\Q`+
		`[('=1+1', ['a', 'b'], 0.0, '2', '[1,2]', 0.0), ('other', [], None, '-x', None, None)]
[('=1+1', 140000, 9799930000, 0), ('other', 1, 3, 1)]
[('val', 'COCO_val2014_000000000042.jpg', 'a dog', ['a dog', 'one, "two"'], 1.0, None), ('val', 'val2017/7.jpg', '@cat', ['none'], 0.0, None)]
\E$`, testenv.Python(t, "testdata/export.py", dir))
}

func TestAnExportReadsBackAndItsTextStaysText(t *testing.T) {
	runs, dir := exportable(t, 3), t.TempDir()
	files, err := Export(dir, append(runs, runs[0]), ExportOptions{CSV: true, COCO: true})
	require.NoError(t, err)
	require.Len(t, files, 7)
	tables, err := ReadExport(dir)
	require.NoError(t, err)
	require.Len(t, tables.Runs, 2)
	require.Equal(t, runs[0].Scores, tables.Runs[0].Scores)
	require.JSONEq(t, string(runs[0].Config), string(tables.Runs[0].Config))
	points, err := runs[0].Metric("loss")
	require.NoError(t, err)
	require.Equal(t, MetricRow{runs[0].ID, points[2]}, tables.Metrics[2])
	require.InDelta(t, 1, tables.Predictions[0].Scores[score.ROUGEL], 0)
	require.NotContains(t, tables.Predictions[0].Scores, score.CIDEr)

	require.Contains(t, exported(t, dir, "runs.csv"), ",'=1+1,")
	require.Contains(t, exported(t, dir, "runs.csv"), ",'-x,")
	require.Contains(t, exported(t, dir, "predictions.csv"), ",'@cat,")
	require.Contains(t, exported(t, dir, "metrics.csv"), ",-0.5\n")
	require.JSONEq(t, `[{"image_id": 42, "caption": "a dog"}, {"image_id": 7, "caption": "@cat"}]`, exported(t, dir, "coco/"+runs[0].ID+"-val.json"))
	require.JSONEq(t, `[{"image_id": "1.jpg", "caption": ""}, {"image_id": "01.png", "caption": ""}]`, asJSON(cocoResults([]score.Item{{ID: "1.jpg"}, {ID: "01.png"}})))
}

func TestADamagedRunIsNamedAndTheRestIsExported(t *testing.T) {
	runs, dir := exportable(t, 3), t.TempDir()
	testenv.Write(t, runs[0].Dir, "metrics/00000000.parquet", "torn")
	runs[0].ID = "../../x"
	files, err := Export(dir, runs, ExportOptions{COCO: true})
	require.ErrorContains(t, err, "the points of run ../../x are left out")
	require.Equal(t, filepath.Join(dir, "coco"), filepath.Dir(files[3]))
	tables, err := ReadExport(dir)
	require.NoError(t, err)
	require.Len(t, tables.Predictions, 2)
	require.Len(t, slices.DeleteFunc(tables.Metrics, func(row MetricRow) bool { return row.Name != "loss" }), 1)
}
