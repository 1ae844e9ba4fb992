package dataset

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
)

// with adds images of their own to f.
func (f files) with(images ...string) files {
	for _, name := range images {
		f[name] = ""
	}
	return f
}

// described gives each image's captions by its id.
func described(d *Dataset) map[string]string {
	all := map[string]string{}
	for _, image := range d.Images {
		all[image.ID] = strings.Join(image.Captions, " | ")
	}
	return all
}

func instances(class string, names ...string) string {
	var images, annotations []string
	for i, name := range names {
		images = append(images, fmt.Sprintf(`{"id": %d, "file_name": %q}`, i+1, name))
		annotations = append(annotations, fmt.Sprintf(`{"image_id": %d, "category_id": 1, "bbox": [1, 1, 4, 4]}`, i+1))
	}
	return fmt.Sprintf(`{"categories": [{"id": 1, "name": %q}], "images": [%s], "annotations": [%s]}`, class, strings.Join(images, ","), strings.Join(annotations, ","))
}

func TestFilesAsPeopleHaveThem(t *testing.T) {
	type want = map[string]string
	kite, dog := strings.Join(templates([]string{"a kite"}, "is"), " | "), strings.Join(templates([]string{"a dog"}, "is"), " | ")
	picture := func(number int) string { return string(testenv.PNG(t, 100+number)) }
	const rectangle = `{"classTitle": "kite", "points": {"exterior": [[1, 1], [5, 5]]}}`
	kiteXML := vocXML(vocObject("kite", [4]float64{1, 1, 5, 5}, ""))

	for name, c := range map[string]struct {
		files    files
		captions want
		splits   want     // nil where they are drawn
		skipped  []string // the start of each reason
		warning  string
	}{
		"a captions file for each split": {
			files: files{"data/train/s/captions.txt": "F_0\t a kite\nF_1\t a boat", "data/validation/s/captions.txt": "F_2\t a cat", "data/test/s/captions.txt": "F_3\t a tram"}.
				with("data/train/s/images/F_0.png", "data/train/s/images/F_1.png", "data/validation/s/images/F_2.png", "data/test/s/images/F_3.png"),
			captions: want{"F_0.png": "a kite", "F_1.png": "a boat", "F_2.png": "a cat", "F_3.png": "a tram"},
			splits:   want{"F_0.png": Train, "F_1.png": Train, "F_2.png": Val, "F_3.png": Test},
		},
		"a row's id beside its image": {
			files:    files{"captions.csv": "id,image_url,caption\n1,0.png,picture 0\n2,1.png,picture 1"}.with("0.png", "1.png", "2.png"),
			captions: want{"0.png": "picture 0", "1.png": "picture 1"},
		},
		"a missing image with a namesake in another folder": {
			files:    files{"captions.csv": "image,caption\ncats/1.png,a cat\ndogs/1.png,a dog\ndogs/2.png,a pup"}.with("cats/1.png", "dogs/2.png"),
			captions: want{"1.png": "a cat", "2.png": "a pup"}, skipped: []string{"image dogs/1.png not found"},
		},
		"a missing image with a namesake in another split": {
			files:    files{"c.csv": "image,caption,split\n0.png,a kite,train\n1.png,a boat,train\n0.png,a cat,val"}.with("train/0.png", "val/0.png", "val/1.png"),
			captions: want{"train/0.png": "a kite", "val/0.png": "a cat"}, splits: want{"train/0.png": Train, "val/0.png": Val}, skipped: []string{"image 1.png not found"},
		},
		"one image annotated for two splits": {
			files:    files{"c.csv": "image,caption,split\n0.png,a kite,val\n0.png,a toy,train\n1.png,a cat,train"}.with("0.png", "1.png"),
			captions: want{"0.png": "a kite | a toy", "1.png": "a cat"}, splits: want{"0.png": Val, "1.png": Train}, warning: "annotated for two splits",
		},
		"lists of names that repeat in other folders": {
			files:    files{"c.csv": "image,caption\ncats/1.png,a cat\ndogs/1.png,a dog", "train.txt": "cats/1.png", "val.txt": "dogs/1.png"}.with("cats/1.png", "dogs/1.png"),
			captions: want{"cats/1.png": "a cat", "dogs/1.png": "a dog"}, splits: want{"cats/1.png": Train, "dogs/1.png": Val},
		},
		"a column for each caption": {
			files:    files{"captions.csv": "image,caption,caption2,caption3\n0.png,one,two,three\n1.png,four,,"}.with("0.png", "1.png"),
			captions: want{"0.png": "one | two | three", "1.png": "four"},
		},
		"a list in a cell": {
			files: files{"metadata.csv": "file_name,captions\n0.png,\"['a dog runs', 'a brown dog']\""}.with("0.png"), captions: want{"0.png": "a dog runs | a brown dog"},
		},
		"a class called train": {
			files:    files{"bus/0.txt": "a bus", "train/1.txt": "a train", "boat/2.txt": "a boat"}.with("bus/0.png", "train/1.png", "boat/2.png"),
			captions: want{"0.png": "a bus", "1.png": "a train", "2.png": "a boat"},
		},
		"one picture in train and test": {
			files:    files{"captions.csv": "image,caption,split\n0.png,a dog,train\n1.png,a cat,train\n2.png,a cow,val\n3.png,a pup,test", "0.png": picture(0), "3.png": picture(0)}.with("1.png", "2.png"),
			captions: want{"0.png": "a dog", "1.png": "a cat", "2.png": "a cow", "3.png": "a pup"},
			splits:   want{"0.png": "", "1.png": Train, "2.png": Val, "3.png": Test}, warning: "0.png is left out of training",
		},
		"a caption in paragraphs": {
			files: files{"0.txt": "A red kite.\n\n**Light:**\nSoft and even.\n"}.with("0.png"), captions: want{"0.png": "A red kite. **Light:** Soft and even."}, warning: "in paragraphs",
		},
		".caption and .jfif": {
			files: files{"10_thing/a.caption": "a dog", "b.txt": "a cat"}.with("10_thing/a.png", "b.jfif"), captions: want{"a.png": "a dog", "b.jfif": "a cat"},
		},
		"conversations": {
			files:    files{"metadata.jsonl": `{"file_name": "0.png", "conversations": [{"from": "human", "value": "<image>\nSay what is shown."}, {"from": "gpt", "value": "a red kite"}]}`}.with("0.png"),
			captions: want{"0.png": "a red kite"},
		},
		"the only field that can be the caption": {
			files: files{"metadata.jsonl": `{"file_name": "0.png", "prompt": "a red kite", "sampler": "euler", "seed": 4}`}.with("0.png"), captions: want{"0.png": "a red kite"},
		},
		"records under their splits": {
			files:    files{"annotation.json": `{"train": [{"id": "1", "report": "a kite", "image_path": ["x0.png"]}], "val": [{"id": "0", "report": "a cat", "image_path": ["x1.png"]}]}`}.with("images/x0.png", "images/x1.png"),
			captions: want{"x0.png": "a kite", "x1.png": "a cat"}, splits: want{"x0.png": Train, "x1.png": Val},
		},
		"a space after the name": {
			files: files{"set.caption.txt": "p0.png#zhc#0 a red kite , high\np0.png#zhc#1 a kite flies"}.with("images/p0.png"), captions: want{"p0.png": "a red kite , high | a kite flies"},
		},
		"a caption as its words": {
			files: files{"captions.jsonl": `{"image": "0.jpg", "caption": ["a", "red", "kite"]}`}.with("0.jpg"), captions: want{"0.jpg": "a red kite"},
		},
		"URLs that end alike": {
			files:    files{"cc12m.tsv": "http://example.invalid/a/photo.jpg\ta kite\nhttp://example.invalid/b/photo.jpg\ta boat\nhttp://example.invalid/c/4.jpg\ta cat"}.with("images/photo.jpg", "images/4.jpg"),
			captions: want{"4.jpg": "a cat"}, skipped: []string{"http://example.invalid/a/photo.jpg is ambiguous", "http://example.invalid/b/photo.jpg is ambiguous"},
		},
		"folders under VOC's Annotations": {
			files:    files{"Annotations/p0.xml": kiteXML, "Annotations/p1.xml": kiteXML, "Annotations/day2/p1.xml": vocXML(vocObject("dog", [4]float64{}, ""))}.with("JPEGImages/p0.jpg", "JPEGImages/day2/p1.jpg", "SegmentationClass/p1.png"),
			captions: want{"p0.jpg": kite, "p1.jpg": dog}, skipped: []string{"image p1 not found"},
		},
		"CVAT's subsets, whose names and sizes repeat": {
			files: files{
				"annotations/instances_Train.json": instances("kite", "f.png"), "annotations/instances_Validation.json": instances("dog", "f.png"),
				"images/Train/f.png": picture(1) + strings.Repeat(" ", 4000-len(picture(1))), "images/Validation/f.png": picture(2) + strings.Repeat(" ", 4000-len(picture(2))),
			},
			captions: want{"images/Train/f.png": kite, "images/Validation/f.png": dog}, splits: want{"images/Train/f.png": Train, "images/Validation/f.png": Val},
		},
		"CVAT's default subset": {
			files: files{"annotations/instances_default.json": instances("kite", "0.png")}.with("images/default/0.png"), captions: want{"0.png": kite},
		},
		"Supervisely's shapes without a box": {
			files:    files{"ds/ann/0.jpg.json": `{"objects": [` + rectangle + `, {"classTitle": "pose", "nodes": {}}, {"classTitle": "box", "points": [[1, 2]]}]}`}.with("ds/img/0.jpg"),
			captions: want{"0.jpg": kite}, skipped: []string{"it is not a bitmap", "it is not a bitmap"},
		},
		"TextCaps, beside predictions": {
			files: files{"preds.json": `[{"image_id": "a1", "caption": "a guess"}]`, "TextCaps_0.1_val.json": `{"dataset_name": "textcaps", "data": [
				{"image_id": "a1", "image_classes": ["Kite"], "set_name": "val", "image_path": "train/a1.jpg", "caption_id": 1, "caption_str": "a kite", "reference_strs": ["a kite", "a toy"]},
				{"image_id": "a1", "image_classes": ["Kite"], "set_name": "val", "image_path": "train/a1.jpg", "caption_id": 2, "caption_str": "a toy", "reference_strs": ["a kite", "a toy"]}]}`}.with("train_images/a1.jpg"),
			captions: want{"a1.jpg": "a kite | a toy"}, splits: want{"a1.jpg": Val},
		},
		"Label Studio": {
			files: files{"project-1.json": `[{"id": 1, "data": {"captioning": "/data/upload/1/0.jpg"}, "predictions": [{"result": [{"value": {"text": ["a guess"]}}]}], "annotations": [
				{"result": [{"value": {"text": ["a red kite"]}, "type": "textarea"}], "was_cancelled": false}, {"result": [{"value": {"text": ["a slip"]}}], "was_cancelled": true}]}]`}.with("0.jpg", "1.jpg"),
			captions: want{"0.jpg": "a red kite"}, skipped: []string{"a caption of /data/upload/1/0.jpg is marked as rejected"},
		},
		"downloads without an extension": {
			files: files{
				"Train_GCC-training.tsv":         "a red kite\thttp://example.invalid/k.jpg\na boat\thttp://example.invalid/b.jpg",
				"downloaded_training_report.tsv": "a red kite\thttp://example.invalid/k.jpg\ttraining\t200\ttraining/40\na boat\thttp://example.invalid/b.jpg\tvalidation\t200\tvalidation/34",
				"training/40":                    picture(1), "validation/34": picture(2),
			},
			captions: want{"40": "a red kite", "34": "a boat"}, splits: want{"40": Train, "34": Val},
		},
		"a WebDataset shard": {
			files:    files{"00000.tar": asTar(t, "0.jpg", picture(0), "0.txt", "a kite", "../1.png", picture(1), "../1.json", `{"caption": "a boat"}`)},
			captions: want{"0.jpg": "a kite", "1.png": "a boat"},
		},
		"a second copy of everything": {
			files:    files{"captions.txt": "0.png,a kite", "0.png": picture(0), "again/captions.txt": "0.png,a kite", "again/0.png": picture(0)},
			captions: want{"0.png": "a kite"}, warning: "about the same images",
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := mustLoad(t, c.files.write(t))
			require.NoError(t, d.Verify(t.Context(), nil))
			require.Equal(t, c.captions, described(d))
			if require.Equal(t, c.splits == nil, d.Drawn); c.splits != nil {
				require.Equal(t, c.splits, splitsOf(d))
			}
			require.Len(t, d.Skipped, len(c.skipped))
			for i, why := range c.skipped {
				require.True(t, strings.HasPrefix(d.Skipped[i].Why, why), d.Skipped[i].Why)
			}
			require.Equal(t, c.warning == "", d.Warnings == nil, d.Warnings)
			require.Contains(t, strings.Join(d.Warnings, "\n"), c.warning)
		})
	}
}

func TestAParquetFileFromPyArrowHoldsItsImages(t *testing.T) {
	d := mustLoad(t, "testdata")
	require.NoError(t, d.Verify(t.Context(), nil))
	require.Len(t, d.Images, 6)
	require.Equal(t, "a red kite over a green hill", described(d)["p0.png"])
}

func TestEverythingIsAccountedFor(t *testing.T) {
	dir := files{"captions.csv": "image,caption,notes\n0.png,a kite,by me\n0.png,.,\n1.png,a boat,\nlost.png,a cat,\nlost.png,a cow,\n,a hen,", "old.json": "{}"}.with("0.png", "1.png", "2.png").write(t)
	d := mustLoad(t, dir)
	require.Len(t, d.Skipped, 3)
	require.Equal(t, []string{
		"read " + dir + `/captions.csv (table): 2 of 6 rows used; image names from "image"; captions from "caption"; not the text in "notes"`,
		"did not read " + dir + "/old.json: other annotations come first",
		"images that no annotation names: 1, such as 2.png",
	}, d.Summary())
}

func TestWhatIsAmbiguousStopsUntilASettingPicks(t *testing.T) {
	dir := files{"metadata.jsonl": `{"file_name": "0.png", "prompt": "a red kite", "story": "a windy day"}`}.with("0.png").write(t)
	_, err := loadFrom(dir)
	require.ErrorContains(t, err, `"prompt", "story"; choose with data.caption_field`)
	require.Equal(t, map[string]string{"0.png": "a windy day"}, described(mustLoad(t, dir, "data.caption_field=story")))

	_, err = loadFrom(files{"en.csv": "0.png,a kite", "de.csv": "0.png,ein Drachen"}.with("0.png").write(t))
	require.ErrorContains(t, err, "have captions for the same images; choose one with data.captions")
	_, err = loadFrom(files{"train.csv": "0.png,a kite", "val.csv": "1.png,caf\xe9"}.with("0.png", "1.png").write(t))
	require.ErrorContains(t, err, "val.csv:1: not UTF-8")
}

func TestOutputsInsideTheDataNeitherHideNorJoinIt(t *testing.T) {
	f := files{"labels.csv": "0.png,a kite\n1.png,a cat"}.with("0.png", "1.png", "2.png")
	maps.Copy(f, files{
		"old/metadata.jsonl": `{"file_name":"../0.png","captions":["stale"]}`, "old/vocabulary.json": "[]",
		"runs/r/run.json": `{"id": "r", "status": "finished", "attempts": []}`, "runs/r/captions.csv": "2.png,from a run",
		"export/runs.parquet": "", "export/predictions.csv": "image,caption\n2.png,a guess", "export/coco/r-val.json": `[{"image_id": 2, "caption": "a guess"}]`,
	})
	dir := f.write(t)
	require.NoError(t, mustLoad(t, dir).Save(filepath.Join(dir, "prep")))
	require.Len(t, mustLoad(t, dir).Images, 2)
	testenv.Write(t, dir, "labels.csv", f["labels.csv"]+"\n2.png,a boat")
	require.Equal(t, map[string]string{"0.png": "a kite", "1.png": "a cat", "2.png": "a boat"}, described(mustLoad(t, dir)))
	require.Len(t, mustLoad(t, filepath.Join(dir, "prep")).Images, 2)
	require.ErrorContains(t, mustLoad(t, dir).Save(filepath.Join(dir, "old")), "no record of writing it")
}

func TestAPipeOrALoopingLinkCostsOnlyItself(t *testing.T) {
	for _, c := range []struct{ good, content, pipe, loop string }{
		{"0.txt", "a kite", "1.txt", "2.txt"},
		{"0.xml", vocXML(vocObject("kite", [4]float64{}, "")), "1.xml", "x.csv"},
		{"labels.csv", "0.png,a kite", "metadata.jsonl", "train.txt"},
	} {
		dir := files{c.good: c.content}.with("0.png", "1.png", "2.png").write(t)
		require.NoError(t, syscall.Mkfifo(filepath.Join(dir, c.pipe), 0o600))
		require.NoError(t, os.Symlink(c.loop, filepath.Join(dir, c.loop)))
		require.Len(t, mustLoad(t, dir).Images, 1)
	}
}
