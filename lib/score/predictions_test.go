package score_test

import (
	"bytes"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/score"
)

func asParquet[Row any](t testing.TB, rows ...Row) string {
	t.Helper()
	var out bytes.Buffer
	if err := parquet.Write(&out, rows); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

type runRow struct {
	Epoch   int    `parquet:"epoch"`
	Caption string `parquet:"caption,zstd"`
	Image   string `parquet:"image,dict"`
}

type numberedRow struct {
	Image   int64   `parquet:"image_id"`
	Caption *string `parquet:"caption,optional"`
}

// predictionFiles all hold the same three predictions, the last a duplicate.
func predictionFiles(t testing.TB) map[string]string {
	t.Helper()
	const big = "9007199254740993" // One more than a float64 can hold.
	return map[string]string{
		"coco.json":     `[{"image_id": ` + big + `, "caption": "a dog, running", "id": 5}, {"image_id": "2", "caption": ""}, {"caption": "x", "image_id": 2.0}]`,
		"caplab.txt":    `[{"image": "` + big + `", "caption": "a dog, running"}, {"image": "2", "caption": ""}, {"image": "2", "caption": "x"}]`,
		"lines.jsonl":   `{"image_id": ` + big + `, "caption": "a dog, running"}` + "\n" + `{"image_id": 2, "caption": ""}` + "\n" + `{"image_id": 2, "caption": "x"}`,
		"map.json":      "\ufeff" + `{"` + big + `": "a dog, running", "2": "", "2": "x"}`,
		"lists.json":    `{"` + big + `": ["a dog, running"], "2": ["", "x"]}`,
		"header.csv":    "image_id,caption\r\n" + big + ",\"a dog, running\"\r\n2,\r\n2,x\r\n",
		"swapped.tsv":   "caption\timage\na dog, running\t" + big + "\n\t2\nx\t2\n",
		"run.parquet":   asParquet(t, runRow{1, "a dog, running", big}, runRow{1, "", "2"}, runRow{1, "x", "2"}),
		"numbered.data": asParquet(t, numberedRow{9007199254740993, new("a dog, running")}, numberedRow{2, new("")}, numberedRow{2, new("x")}),
	}
}

func TestReadPredictions(t *testing.T) {
	want := []score.Item{item("9007199254740993", "a dog, running"), item("2", ""), item("2", "x")}
	for name, content := range predictionFiles(t) {
		got, err := score.ReadPredictions(testenv.Write(t, t.TempDir(), name, content), "", "")
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestReadPredictionsNamesTheFileAndTheFault(t *testing.T) {
	type noCaption struct {
		Image string `parquet:"image"`
	}
	type numericCaption struct {
		Image   string  `parquet:"image"`
		Caption float64 `parquet:"caption"`
	}
	whole := asParquet(t, runRow{1, "a dog", "1"})
	for _, c := range []struct{ name, content, want string }{
		{"p.json", "", "no predictions"},
		{"p.json", "[]", "no predictions"},
		{"p.json", "[\n{\"image_id\": 1,}]", "p.json:2: not valid JSON"},
		{"p.json", `[{"image_id": 1, "capt`, "cut short"},
		{"p.json", `[{"image_id": 1, "caption": "a"}, {"image_id": 2}]`, `item 2: it has no text in "caption"`},
		{"p.json", `[{"caption": "a"}]`, "looks like the image; name it with the argument imageField"},
		{"p.json", `[{"image_id": 1, "caption": "a"}, {"image_id": null, "caption": "a"}]`, `item 2: it names no image in "image_id"`},
		{"p.json", `[{"image_id": 1, "caption": null}]`, `item 1: it has no text in "caption"`},
		{"p.json", `["a dog"]`, "not an object with an image and a caption"},
		{"p.json", `{"a.jpg": "a", "b.jpg": "b", "c.jpg": 3}`, "item 3: its caption must be text, not 3"},
		{"p.json", `{"images": [], "annotations": []}`, "not predictions"},
		{"p.csv", "image,caption,blip\na.jpg,a dog,a pup\nb.jpg,a cat,a cow", `any of the fields "caption", "blip"; choose with the argument captionField`},
		{"p.csv", "image,reference\na.jpg,a dog", "looks like the prediction"},
		{"p.csv", "image,caption\na.jpg,a dog\nb.jpg\n", "p.csv:3: the row has 1 of 2 columns"},
		{"p.parquet", asParquet(t, noCaption{"1"}), `none of its fields ("image") looks like the prediction`},
		{"p.parquet", asParquet(t, numericCaption{"1", 2}), "looks like the prediction"},
		{"p.parquet", asParquet(t, numberedRow{1, nil}), `row 1: it has no text in "caption"`},
		{"p.parquet", whole[:len(whole)/2], "not a readable Parquet file"},
	} {
		path := testenv.Write(t, t.TempDir(), c.name, c.content)
		_, err := score.ReadPredictions(path, "", "")
		wantError(t, err, path, c.want)
	}
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent.json")} {
		_, err := score.ReadPredictions(path, "", "")
		wantError(t, err, path)
	}
}

func FuzzReadPredictions(f *testing.F) {
	for name, content := range predictionFiles(f) {
		if !strings.HasPrefix(content, "PAR1") {
			f.Add(content, filepath.Ext(name) == ".json")
		}
	}
	f.Fuzz(func(t *testing.T, content string, namedJSON bool) {
		name := "predictions"
		if namedJSON {
			name += ".json"
		}
		path := testenv.Write(t, t.TempDir(), name, content)
		if items, err := score.ReadPredictions(path, "", ""); err != nil {
			wantError(t, err, path)
		} else if len(items) == 0 {
			t.Error("no predictions, and no error")
		}
	})
}
