package dataset

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/experiment"
)

// files maps paths to contents. An image with no content gets one of its own.
type files map[string]string

func (f files) write(t *testing.T) string {
	t.Helper()
	dir, number := t.TempDir(), 0
	for name, content := range f {
		if number++; content == "" && imagefile.Named(name) {
			content = string(testenv.PNG(t, number))
		}
		testenv.Write(t, dir, name, content)
	}
	return dir
}

func loadFrom(dir string, overrides ...string) (*Dataset, error) {
	e := experiment.Default()
	if err := e.Set(append(overrides, "data.dir="+dir)...); err != nil {
		return nil, err
	}
	return Load(e.Data)
}

func mustLoad(t *testing.T, dir string, overrides ...string) *Dataset {
	t.Helper()
	d, err := loadFrom(dir, overrides...)
	require.NoError(t, err)
	return d
}

func bitmap(t *testing.T) string {
	t.Helper()
	var deflated bytes.Buffer
	w := zlib.NewWriter(&deflated)
	_, err := w.Write(testenv.PNG(t, 0)) // 24×16
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return base64.StdEncoding.EncodeToString(deflated.Bytes())
}

func vocXML(objects ...string) string {
	return `<?xml version="1.0" encoding="ISO-8859-1"?><annotation><filename>stale.jpg</filename>` + strings.Join(objects, "") + "</annotation>"
}

func vocObject(class string, box [4]float64, extra string) string {
	return fmt.Sprintf("<object><name>%s</name>%s<bndbox><xmin>%v</xmin><ymin>%v</ymin><xmax>%v</xmax><ymax>%v</ymax></bndbox></object>",
		class, extra, box[0], box[1], box[2], box[3])
}

// Every layout holds the same two images: a.jpg for training, and b.jpg for
// validation, as far as it can say so.
func TestEveryLayoutGivesTheSameData(t *testing.T) {
	captions := [][]string{{"A dog , running .", "Un café"}, {"A cat"}}
	objects := [][]Object{{{Class: "dog", Box: [4]float64{1, 2, 25, 18}}}, {{Class: "cat", Box: [4]float64{0, 5, 9, 8}}, {Class: "cat", Box: [4]float64{2, 2, 6, 7}}}}
	const table = "a.jpg,\"A dog , running .\"\na.jpg,Un café\nb.jpg,A cat\n"
	cocoImages := func(name string) string { return `{"images": [{"id": 7, "file_name": "` + name + `"}], ` }
	const cocoClasses = `"categories": [{"id": 1, "name": "dog"}, {"id": 2, "name": "cat"}], `

	for name, c := range map[string]struct {
		format                    string
		captions, objects, splits bool
		files                     files
	}{
		"Flickr8k from Kaggle": {"flickr8k", true, false, false, files{"captions.txt": "image,caption\n" + table, "Images/a.jpg": "", "Images/b.jpg": ""}},
		"Flickr8k, official": {"flickr8k", true, false, true, files{
			"Flickr8k_text/Flickr8k.token.txt":        "a.jpg#0\tA dog , running .\nb.jpg#0\tA cat\na.jpg#1\tUn café\n",
			"Flickr8k_text/Flickr_8k.trainImages.txt": "a.jpg\n", "Flickr8k_text/Flickr_8k.devImages.txt": "b.jpg\r\n",
			"Flicker8k_Dataset/a.jpg": "", "Flicker8k_Dataset/b.jpg": "", "__MACOSX/Flicker8k_Dataset/._a.jpg": "junk",
		}},
		"Flickr30k": {"flickr30k", true, false, false, files{
			"flickr30k_images/results.csv":            "image_name| comment_number| comment\na.jpg| 0| A dog , running .\na.jpg| 1| Un café\nb.jpg| 0| A cat\n",
			"flickr30k_images/flickr30k_images/a.jpg": "", "flickr30k_images/flickr30k_images/b.jpg": "",
		}},
		"Karpathy": {"karpathy", true, false, true, files{"val2014/a.jpg": "", "val2014/b.jpg": "", "dataset_coco.json": `{"images": [
			{"filepath": "val2014", "filename": "a.jpg", "split": "restval", "sentences": [{"raw": "A dog , running ."}, {"tokens": ["Un", "café"]}]},
			{"filepath": "val2014", "filename": "b.jpg", "split": "val", "sentences": [{"raw": "A cat"}]}]}`}},
		"COCO": {"coco", true, true, true, files{
			"train2017/a.jpg": "", "val2017/b.jpg": "",
			"annotations/captions_train2017.json":  cocoImages("a.jpg") + `"annotations": [{"image_id": 7, "caption": "A dog , running .\n"}, {"image_id": 7, "caption": "Un café"}]}`,
			"annotations/captions_val2017.json":    cocoImages("b.jpg") + `"annotations": [{"image_id": "7", "caption": "A cat"}]}`,
			"annotations/captions_val2014.json":    cocoImages("a.jpg") + `"annotations": [{"image_id": 7, "caption": "From another release"}]}`,
			"annotations/instances_train2017.json": cocoImages("a.jpg") + cocoClasses + `"annotations": [{"image_id": 7, "category_id": 1, "bbox": [1, 2, 24, 16], "iscrowd": 0}]}`,
			"annotations/instances_val2017.json": cocoImages("b.jpg") + cocoClasses +
				`"annotations": [{"image_id": 7, "category_id": 2, "bbox": [0, 5, 9, 3]}, {"image_id": 7, "category_id": 2, "bbox": [2, 2, 4, 5]}]}`,
		}},
		"VOC": {"voc", false, true, true, files{
			"VOC2012/JPEGImages/a.jpg": "", "VOC2012/JPEGImages/b.jpg": "", "VOC2012/SegmentationClass/a.png": "",
			"VOC2012/Annotations/a.xml":                vocXML(vocObject("dog", objects[0][0].Box, "")),
			"VOC2012/Annotations/b.xml":                vocXML(vocObject("cat", objects[1][0].Box, "<difficult>1</difficult>"), vocObject("cat", objects[1][1].Box, "")),
			"VOC2012/ImageSets/Segmentation/train.txt": "a\n", "VOC2012/ImageSets/Segmentation/val.txt": "b\n", "VOC2012/ImageSets/Segmentation/trainval.txt": "a\nb\n",
		}},
		"Supervisely": {"supervisely", false, true, true, files{
			"meta.json": "{}", "train/img/a.jpg": "", "val/img/b.jpg": "",
			"train/ann/a.jpg.json": `{"objects": [{"classTitle": "dog", "bitmap": {"origin": [1, 2], "data": "` + bitmap(t) + `"}}, {"classTitle": "neutral"}]}`,
			"val/ann/b.jpg.json": `{"objects": [{"classTitle": "cat", "geometryType": "rectangle", "points": {"exterior": [[0, 5], [9, 8]]}},
				{"classTitle": "cat", "geometryType": "polygon", "points": {"exterior": [[6, 4], [2, 7], [3, 2]]}}]}`,
		}},
		"metadata.csv": {"metadata", true, false, true, files{
			"train/metadata.csv": "file_name,text\na.jpg,\"A dog , running .\"\na.jpg,Un café\n", "train/a.jpg": "",
			"validation/metadata.csv": "file_name,text\nb.jpg,A cat\n", "validation/b.jpg": "",
		}},
		"metadata.jsonl": {"metadata", true, false, true, files{"pictures/a.jpg": "", "pictures/b.jpg": "", "metadata.jsonl": `
			{"file_name": "pictures\\b.jpg", "text": "A cat", "split": "Validation", "objects": {"bbox": []}}
			{"file_name": "pictures/a.jpg", "caption": ["A dog , running .", "Un café"], "split": "train"}`}},
		"text beside each image": {"sidecar", true, false, false, files{"a.jpg": "", "a.txt": "A dog , running .\r\n\r\nUn café", "b.jpg": "", "b.jpg.txt": "\ufeffA cat\n"}},
		"captions.json":          {"json", true, false, true, files{"a.jpg": "", "b.jpg": "", "captions.json": `{"train/a": ["A dog , running .", "Un café"], "val/b": "A cat"}`}},
		"a table of any name":    {"table", true, false, false, files{"photos/a.jpg": "", "photos/b.jpg": "", "My labels.csv": table}},
	} {
		t.Run(name, func(t *testing.T) {
			d := mustLoad(t, c.files.write(t))
			require.Equal(t, c.format, d.Format)
			require.NoError(t, d.Verify(t.Context(), nil))
			require.Empty(t, d.Skipped)
			require.Empty(t, d.Warnings)
			require.Len(t, d.Images, 2)
			require.Equal(t, !c.splits, d.Drawn)
			require.Len(t, d.Split(Train), 1)
			require.Len(t, d.Split(Val), 1)
			for i, image := range d.Images {
				require.Equal(t, []string{"a.jpg", "b.jpg"}[i], image.ID)
				require.Equal(t, image.ID, filepath.Base(image.Path))
				if c.splits {
					require.Equal(t, []string{Train, Val}[i], image.Split)
				}
				if c.objects {
					require.Equal(t, objects[i], image.Objects)
				} else {
					require.Nil(t, image.Objects)
				}
				if c.captions {
					require.Equal(t, captions[i], image.Captions)
				} else {
					require.Contains(t, image.Captions, []string{"a dog in the scene", "two cats in the scene"}[i])
				}
			}

			out := t.TempDir()
			require.NoError(t, d.Save(out))
			saved := mustLoad(t, out)
			require.NoError(t, saved.Verify(t.Context(), nil))
			for i := range d.Images {
				d.Images[i].Drawn = false // the saved file states each split
			}
			require.Equal(t, d.Images, saved.Images)
		})
	}
}

func TestRealData(t *testing.T) {
	for _, c := range []struct {
		path, setting, format              string
		images, captions, objects, skipped int
		splits                             [3]int
	}{
		{"flickr8k", "", "flickr8k", 8091, 40455, 0, 0, [3]int{6000, 1000, 1000}},
		{"flickr8k/Flickr8k.token.txt", "", "flickr8k", 8091, 40455, 0, 1, [3]int{6000, 1000, 1000}},
		{"flickr30k-sample", "", "flickr30k", 40, 200, 0, 0, [3]int{32, 4, 4}},
		{"coco-sample", "", "coco", 80, 400, 739, 0, [3]int{64, 8, 8}},
		{"karpathy-sample", "data.images=data/flickr8k/Images", "karpathy", 15, 75, 0, 0, [3]int{11, 2, 2}},
		{"voc2012-supervisely", "", "supervisely", 100, 400, 284, 3, [3]int{60, 40, 0}},
		{"voc2012", "data.captions=golden/voc.captions.json", "voc", 1448, 1448, 3577, 2913 - 1448, [3]int{734, 714, 0}},
	} {
		t.Run(c.path, func(t *testing.T) {
			var overrides []string
			if key, path, ok := strings.Cut(c.setting, "="); ok {
				overrides = append(overrides, key+"="+testenv.Shared(t, path))
			}
			d := mustLoad(t, testenv.Shared(t, "data/"+c.path), overrides...)
			require.NoError(t, d.CheckLost(0.05))
			objects := 0
			for _, image := range d.Images {
				objects += len(image.Objects)
			}
			require.Equal(t, c.format, d.Format)
			require.Equal(t, []int{c.images, c.captions, c.objects, c.skipped}, []int{len(d.Images), len(Captions(d.Images)), objects, len(d.Skipped)})
			require.Equal(t, c.splits, [3]int{len(d.Split(Train)), len(d.Split(Val)), len(d.Split(Test))})
		})
	}
}

func FuzzCaptionsFile(f *testing.F) {
	f.Add(`{"images": [{"id": 1}], "annotations": [{"image_id": 1, "caption": "a"}]}`)
	f.Add(`{"images": [{"filename": "a.jpg", "split": "val", "sentences": [{"raw": "a"}]}]}`)
	f.Add(`{"file_name": "a.jpg", "text": "a", "objects": [{"class": "b"}]}` + "\n{")
	f.Add(`{"val/a": ["b"], "val/a": "c"}`)
	f.Add("image,caption,split\na.jpg,b,dev")
	f.Fuzz(func(t *testing.T, content string) {
		d, err := References(t.Context(), testenv.Write(t, t.TempDir(), "captions", content), "", "")
		if err != nil {
			require.ErrorContains(t, err, "captions")
			return
		}
		for _, image := range d.Images {
			require.NotEmpty(t, image.Captions)
		}
	})
}
