package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/vlmtest"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

// inCase goes into a copy of one of the shared cases, and returns a studio with a tiny captioner.
func inCase(t *testing.T, name string) studio {
	files := os.DirFS(testenv.Shared(t, "cases/"+name))
	s := newStudio(t, 0)
	require.NoError(t, os.CopyFS(".", files))
	return s
}

func load(t *testing.T, set ...string) *dataset.Dataset {
	e, err := experiment.Load("your-own", set...)
	require.NoError(t, err)
	data, err := dataset.Load(e.Reading())
	require.NoError(t, err)
	return data
}

func TestPhotoFoldersAsPeopleHaveThem(t *testing.T) {
	const red = "A red circle lies on a pale ground."
	for _, c := range []struct {
		name, dir, set   string
		images, captions int
		first, prompt    string
		says             string
	}{
		{"question-as-caption", "swift", "", 12, 12, "Red", "What colour is the circle in this picture?", `prompts from "query"`},
		{"question-as-caption", "parquet", "", 12, 12, "red", "What colour is the circle in picture 0?", `prompts from "question"`},
		{"multi-turn", "data", "", 12, 12, red, "Describe the picture.", "24 later turns are unused"},
		{"tag-lines", "data", "", 12, 12, "zorblax, red, circle, flat colour, no people", "", "a tag on each line"},
		{"takeout", "data", "", 12, 12, red, "", "(takeout): 12 of 12"},
		{"texts-folder", "data", "", 12, 12, red, "", "(texts): 12 of 12"},
		{"texts-folder", "data/images", "data.captions=data/texts", 12, 12, red, "", "(texts): 12 of 12"},
		{"embedded-captions", "data", "data.captions=embedded", 12, 12, red, "", "(embedded): 12 of 12"},
		{"sheet-hidden", ".", "", 20, 20, "", "", "is hidden, and was not read"},
		{"sheet-merged", ".", "", 20, 60, "", "", "60 of 60"},
		{"parquet-nul", ".", "", 20, 20, "a caption of thing 1", "", "20 of 20"},
	} {
		t.Run(c.name, func(t *testing.T) {
			inCase(t, c.name)
			set := cmp.Or(c.set, "data.min_count=1")
			found, o := asJSON[survey](t, "data", c.dir, "--set", set), succeeds(t, "data", c.dir, "--set", set)
			require.Equal(t, []int{c.images, c.captions, 0}, []int{found.Images, found.Captions, len(found.Skipped)})
			require.Contains(t, o.stdout+o.stderr, c.says)
			images := load(t, "data.dir="+c.dir, set).Images
			require.Equal(t, []string{cmp.Or(c.first, images[0].Captions[0]), c.prompt}, []string{images[0].Captions[0], images[0].Prompt})
			require.NotContains(t, strings.Join(dataset.Captions(images), ""), "\x00")
		})
	}
}

func TestEmbeddedCaptionsAreAdvised(t *testing.T) {
	inCase(t, "embedded-captions")
	require.Contains(t, fails(t, "data", "data"), "data.captions=embedded")
}

func TestTextsThatAModelWroteHideNoneOfAPersons(t *testing.T) {
	s := inCase(t, "sidecar-shadow")
	before := s.references("data")
	s.caption("data", "--sidecar")
	require.Len(t, before, 6)
	require.Equal(t, before, s.references("data"))
}

func TestANASsOwnFoldersAreNeitherReadNorWritten(t *testing.T) {
	s := inCase(t, "synology")
	testenv.Write(t, "data", "$RECYCLE.BIN/S-1/a.png", testenv.PNG(t, 1))
	testenv.Write(t, "data", "Catalog Previews.lrdata/a.png", testenv.PNG(t, 2))
	before := len(filesOf(t, "data"))
	require.Contains(t, s.caption("data", "--sidecar"), "wrote 4 text files")
	require.Len(t, filesOf(t, "data"), before+4+1, "with their record")
}

func TestPhotosThatAreNotReadAreNamed(t *testing.T) {
	s := inCase(t, "raw-and-jxl")
	o := succeeds(t, s.captionArgs("data", "--sidecar")...)
	require.Contains(t, o.stdout, "wrote 1 text files")
	require.Contains(t, o.stderr, "2 (data/IMG_0003.dng, data/IMG_0004.jxl)")
	require.Contains(t, fails(t, s.captionArgs("data/IMG_0003.dng")...), "does not read camera RAW")
	testenv.Write(t, ".", "raw.tif", contentOf(t, "data/IMG_0003.dng"))
	require.Contains(t, fails(t, s.captionArgs("raw.tif")...), "does not read camera RAW")
	testenv.Write(t, "data", "IMG_0001.txt", "Mine.")
	require.Equal(t, []string{"IMG_0003.dng", "IMG_0004.jxl"}, asJSON[account](t, "data", "data").UnreadImages)
	require.Equal(t, 2, asJSON[reviewReport](t, "review", "data", "--model", s.model, "--status").Counts.Unreadable)
}

func TestTwoImagesThatShareATextAreNamed(t *testing.T) {
	newStudio(t, 2)
	testenv.Write(t, "D", "p000.jpg", testenv.JPEG(t, testenv.Photo(1), 1))
	testenv.Write(t, "D", "p000.txt", "One of them.")
	require.Contains(t, succeeds(t, "data", "D").stderr, "p000.jpg and p000.png both have")
}

func TestTheLimitFollowsTheCaptions(t *testing.T) {
	inCase(t, "cut-captions")
	train := func(set ...string) outcome {
		args := []string{"train", "your-own", "--data", "data", "--json", "--set", "model.name=model", "--set", "train.epochs=1", "--set", "score.metrics=quick"}
		for _, assignment := range set {
			args = append(args, "--set", assignment)
		}
		return caplab(args...)
	}
	require.NoError(t, os.CopyFS("model", os.DirFS(vlmtest.Folder(t))))
	rows := "image,caption\n"
	for i := range 12 {
		rows += fmt.Sprintf("p%02d.png,%s\n", i, strings.Repeat("a word ", 30))
	}
	testenv.Write(t, "data", "captions.csv", rows) // the tiny model has no Hindi, and spells this in 180 tokens
	o := train()
	require.Contains(t, o.stderr, "data.max_words (256): 0")
	settings, err := results.Settings(new(printed[track.Run](t, o)))
	require.NoError(t, err)
	require.Equal(t, 256, settings.Data.MaxWords)
	require.Contains(t, train().stderr, "has already finished")
	require.Contains(t, train("data.max_words=16").stderr, "warning: 10 of the 10 training captions are cut at 16 tokens")
	testenv.Write(t, "data", "captions.csv", strings.ReplaceAll(rows, "word", strings.Repeat("word", 9)))
	require.Contains(t, train().stderr, "the most that can be learned is 1024; shorten it, or set data.max_words")
}

func TestACaptionOf300WordsIsLearnedAndWrittenWhole(t *testing.T) {
	s := newStudio(t, 6)
	var words []string
	for i := range 300 {
		words = append(words, fmt.Sprint("w", i))
	}
	for i := range 6 {
		testenv.Write(t, "D", strings.Replace(photoName(i), "png", "txt", 1), strings.Join(words, " "))
	}
	testenv.Write(t, ".", "long.yaml", `{data: {dir: D}, encoder: {name: conv, size: 16, width: 4, grid: 0}, score: {metrics: [bleu1], splits: [val]}, search: {beam: 1},
  decoder: {layers: 1, width: 32, heads: 1, dropout: 0}, train: {epochs: 30, batch: 1, learning_rate: 2e-2, best_by: loss, label_smoothing: 0}}`)
	succeeds(t, "train", "long.yaml")
	require.Equal(t, strings.Join(words, " "), asJSON[[]captioned](s.t, "caption", "long", "D/p000.png")[0].Caption)
}

func TestAWorkbooksCellsAreReadAsTheyAreShown(t *testing.T) {
	newStudio(t, 0)
	testenv.Write(t, "D", "0007.png", testenv.PNG(t, 1))
	testenv.Write(t, "D", "123456789012345.png", testenv.PNG(t, 2))
	book := excelize.NewFile()
	for i, row := range [][]any{{"image", "caption", "price"}, {7, "A mug.", 0.5}, {123456789012345, "A cup.", 0.25}} {
		require.NoError(t, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	for cell, format := range map[string]string{"A2": "0000", "A3": "0.00E+00", "C2": "0%"} {
		style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &format})
		require.NoError(t, errors.Join(err, book.SetCellStyle("Sheet1", cell, cell, style)))
	}
	require.NoError(t, book.SaveAs("D/shop.xlsx"))
	images := load(t, "data.dir=D", "model.prompt={Price} off").Images
	require.Equal(t, []string{"0007.png", "50% off", "123456789012345.png"}, []string{images[0].ID, images[0].Prompt, images[1].ID})
}

func TestAParquetColumnIsReadByItsLogicalType(t *testing.T) {
	newStudio(t, 1)
	testenv.Python(t, testenv.Write(t, ".", "write.py", `
import datetime, decimal, pyarrow, pyarrow.parquet
pyarrow.parquet.write_table(pyarrow.table({"image": ["p000.png"], "caption": ["A dog\0"], "day": [datetime.date(2020, 2, 29)],
    "at": [datetime.datetime(2021, 3, 4, 5, 6)], "price": [decimal.Decimal("-12.50")]}), "D/shop.parquet")`))
	image := load(t, "data.dir=D", "model.prompt={day}, {at}, {price}").Images[0]
	require.Equal(t, []string{"2020-02-29, 2021-03-04 05:06:00, -12.50", "A dog"}, []string{image.Prompt, image.Captions[0]})
}
