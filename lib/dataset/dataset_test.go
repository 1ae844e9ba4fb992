package dataset

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/lib/experiment"
)

func Example() {
	settings := experiment.Default().Data
	settings.Dir, _ = os.MkdirTemp("", "scenes")
	defer os.RemoveAll(settings.Dir)
	if err := DrawScenes(settings.Dir, 20, 1); err != nil {
		panic(err)
	}
	d, err := Load(settings)
	if err != nil {
		panic(err)
	}
	fmt.Println(len(d.Split(Train)), len(d.Split(Val)), len(d.Split(Test)))
	fmt.Println(d.Images[8].Captions[0])
	// Output:
	// 16 2 2
	// a blue square and a blue circle and a yellow square
}

// album returns count images and a captions.txt of theirs, with extra rows after.
func album(count int, extra string) files {
	f := files{"captions.txt": ""}
	for i := range count {
		f[fmt.Sprintf("Images/%d.jpg", i)] = ""
		f["captions.txt"] += fmt.Sprintf("%d.jpg,picture %[1]d\n", i)
	}
	f["captions.txt"] += extra
	return f
}

func splitsOf(d *Dataset) map[string]string {
	splits := map[string]string{}
	for _, image := range d.Images {
		splits[image.ID] = image.Split
	}
	return splits
}

func TestMissingAndUnreadableImagesAreSkippedUpToALimit(t *testing.T) {
	f := album(39, "2258277193_586949ec62.jpg.1,one\n2258277193_586949ec62.jpg.1,two\n1.jpg, . \n2.jpg,"+strings.Repeat("on ", 401))
	f["Images/7.jpg"] = "not an image"
	dir := f.write(t)
	d := mustLoad(t, dir)
	require.NoError(t, d.Verify(t.Context(), nil))
	require.Len(t, d.Images, 38)
	require.Equal(t, []Skip{
		{dir + "/captions.txt:40", "image 2258277193_586949ec62.jpg.1 not found"},
		{"7.jpg", "not a JPEG, PNG, WebP, HEIC, AVIF, GIF, BMP or TIFF image"},
		{dir + "/captions.txt:42", "a caption of 1.jpg has no words"},
		{dir + "/captions.txt:43", "a caption of 2.jpg is over the limit of 400 words or 4000 bytes"},
	}, d.Skipped)
	require.NoError(t, d.CheckLost(0.05))

	require.NoError(t, os.Remove(filepath.Join(dir, "Images/8.jpg")))
	d = mustLoad(t, dir)
	require.NoError(t, d.Verify(t.Context(), nil))
	require.ErrorContains(t, d.CheckLost(0.05), "3 of 40 images are missing or unreadable, which is over the limit of 5%")
}

func TestImagesAreFoundUnderTheNamesPeopleGiveThem(t *testing.T) {
	d := mustLoad(t, files{
		"captions.csv": "image,caption\nimg_1.jpg,one\nC:\\Users\\me\\my photo.jpeg,two\n照片,three\ncafé.jpg,four\nx/same.jpg,five\ny/same.jpg,six\nsame.jpg,seven\n",
		"IMG_1.JPG":    "", "deep/my photo.jpeg": "", "照片.png": "", "cafe\u0301.jpg": "", "x/same.jpg": "", "y/same.jpg": "longer", ".DS_Store": "junk", "._IMG_1.JPG": "junk",
	}.write(t))
	found := map[string][]string{}
	for _, image := range d.Images {
		found[image.ID] = image.Captions
	}
	require.Equal(t, map[string][]string{
		"IMG_1.JPG": {"one"}, "my photo.jpeg": {"two"}, "照片.png": {"three"}, "cafe\u0301.jpg": {"four"}, "x/same.jpg": {"five"}, "y/same.jpg": {"six"},
	}, found)
	require.Len(t, d.Skipped, 1)
	require.Contains(t, d.Skipped[0].Why, "same.jpg could be")
}

func TestSettingsNameTheParts(t *testing.T) {
	dir := files{
		"text/labels.dat": "a.jpg,one\nb.jpg,two\nc.jpg,three\nd.jpg,four\n", "text/held out": "B\nz.jpg\n", "text/final": "c.jpg",
		"far/a.jpg": "", "far/b.jpg": "", "far/c.jpg": "", "far/d.jpg": "",
	}.write(t)
	d := mustLoad(t, "absent", "data.images="+dir+"/far", "data.captions="+dir+"/text/labels.dat", "data.val_list="+dir+"/text/held out", "data.test_list="+dir+"/text/final")
	require.Equal(t, map[string]string{"a.jpg": Train, "b.jpg": Val, "c.jpg": Test, "d.jpg": Train}, splitsOf(d))
	require.Equal(t, []string{"1 of the 2 images in " + dir + "/text/held out are not in the data"}, d.Warnings)
}

func TestASeededSplitIsByImageAndStable(t *testing.T) {
	f := album(50, "")
	before := mustLoad(t, f.write(t))
	require.Equal(t, []int{40, 5, 5}, []int{len(before.Split(Train)), len(before.Split(Val)), len(before.Split(Test))})

	rows := strings.Split(f["captions.txt"], "\n")
	slices.Reverse(rows)
	f["captions.txt"] = strings.Join(rows, "\n")
	dir := f.write(t)
	require.Equal(t, splitsOf(before), splitsOf(mustLoad(t, dir, "seed=9")))
	require.NotEqual(t, splitsOf(before), splitsOf(mustLoad(t, dir, "data.split_seed=9")))

	three := mustLoad(t, album(3, "").write(t))
	require.Equal(t, []int{1, 1, 1}, []int{len(three.Split(Train)), len(three.Split(Val)), len(three.Split(Test))})
}

func TestTrainvalDoesNotLeak(t *testing.T) {
	const dog = `{"objects": [{"classTitle": "dog", "points": {"exterior": [[0, 0], [1, 1]]}}]}`
	f := files{"test/img/t.jpg": "", "test/ann/t.jpg.json": `{"objects": [{"classTitle": "neutral"}]}`}
	for _, path := range []string{"train/a", "val/b", "trainval/a", "trainval/b", "trainval/c"} {
		split, name := filepath.Split(path)
		f[split+"img/"+name+".jpg"], f[split+"ann/"+name+".jpg.json"] = "", dog
	}
	d := mustLoad(t, f.write(t))
	require.Equal(t, map[string]string{"a.jpg": Train, "b.jpg": Val, "c.jpg": Train}, splitsOf(d))
	require.Len(t, d.Skipped, 2)
	require.NoError(t, d.CheckLost(0), "an image without objects is not a lost one")
}

func TestVOCPartsAndFractions(t *testing.T) {
	part := "<part><name>head</name><bndbox><xmin>7</xmin><ymin>7</ymin><xmax>8</xmax><ymax>8</ymax></bndbox></part>"
	box := [4]float64{1, 45.70000076293945, 30, 90}
	person := strings.Replace(vocObject("person", box, part), "</object>", part+"</object>", 1)
	dir := files{"a.jpg": "", "a.xml": vocXML(person), "b.jpg": "", "b.xml": "<annotation><object>"}.write(t)
	d := mustLoad(t, dir)
	require.Equal(t, []Object{{Class: "person", Box: box}}, d.Images[0].Objects)
	require.Equal(t, dir+"/b.xml", d.Skipped[0].Where)
}

func TestCOCOCrowdsAndEmptyImages(t *testing.T) {
	d := mustLoad(t, files{"train2017/a.jpg": "", "train2017/b.jpg": "", "annotations/instances_train2017.json": `{
		"images": [{"id": 1, "file_name": "a.jpg"}, {"id": 2, "file_name": "b.jpg"}], "categories": [{"id": 1, "name": "person"}],
		"annotations": [{"image_id": 1, "category_id": 1, "iscrowd": 1, "bbox": [0, 0, 9, 9]}]}`}.write(t))
	require.Equal(t, []Skip{{"b.jpg", "it has no caption and no objects"}}, d.Skipped)
	require.Equal(t, "many people in the scene", d.Images[0].Captions[0])
	require.Equal(t, []string{"person", "person"}, Items(d.Images)[0].Objects)
}

func TestDataThatCannotBeUsedSaysWhy(t *testing.T) {
	for want, f := range map[string]files{
		"holds no captions or objects":    {"a.jpg": ""},
		"captions.txt: no captions found": {"captions.txt": "just some words\n", "a.jpg": ""},
		"captions.txt:1: not UTF-8":       {"captions.txt": "a.jpg,caf\xe9", "a.jpg": ""},
		"image b.jpg not found":           {"captions.txt": "b.jpg,a dog", "a.jpg": ""},
		"captions.json:2: not valid JSON": {"captions.json": "{\"a\": \"b\",\n}", "a.jpg": ""},
		`split "holdout" is not`:          {"captions.csv": "image,caption,split\na.jpg,b,holdout", "a.jpg": ""},
	} {
		_, err := loadFrom(f.write(t))
		require.ErrorContains(t, err, want)
	}
	_, err := loadFrom(album(2, "").write(t), "data.style=spatial")
	require.ErrorContains(t, err, "this data has none")

	e, err := experiment.Load("coco", "data.dir="+t.TempDir()+"/coco")
	require.NoError(t, err)
	_, err = Load(e.Data)
	require.ErrorContains(t, err, "there is no data at "+e.Data.Dir+"; get COCO 2017")
}
