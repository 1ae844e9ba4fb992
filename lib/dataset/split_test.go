package dataset

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
)

func idsIn(d *Dataset, split string) (ids []string) {
	for _, image := range d.Split(split) {
		ids = append(ids, image.ID)
	}
	return ids
}

func sizes(d *Dataset) [3]int {
	return [3]int{len(d.Split(Train)), len(d.Split(Val)), len(d.Split(Test))}
}

func TestANamedListLeavesTheOtherSplits(t *testing.T) {
	byLists, byColumn := album(6, ""), album(6, "")
	byLists["Flickr_8k.trainImages.txt"], byLists["Flickr_8k.devImages.txt"], byLists["Flickr_8k.testImages.txt"] = "0.jpg\n1.jpg", "2.jpg\n3.jpg", "4.jpg\n5.jpg"
	byColumn["captions.txt"] = "image,caption,split\n0.jpg,a,train\n1.jpg,b,train\n2.jpg,c,val\n3.jpg,d,val\n4.jpg,e,test\n5.jpg,f,test"
	for _, f := range []files{byLists, byColumn} {
		dir := f.write(t)
		list := func(names string) string { return testenv.Write(t, t.TempDir(), "list.txt", names) }

		d := mustLoad(t, dir, "data.val_list="+list("1.jpg\n2.jpg"))
		require.Equal(t, map[string]string{"0.jpg": Train, "1.jpg": Val, "2.jpg": Val, "3.jpg": "", "4.jpg": Test, "5.jpg": Test}, splitsOf(d))

		d = mustLoad(t, dir, "data.train_list="+list("0.jpg\n2.jpg\n4.jpg"))
		require.Equal(t, map[string]string{"0.jpg": Train, "1.jpg": "", "2.jpg": Val, "3.jpg": Val, "4.jpg": Test, "5.jpg": Test}, splitsOf(d))
		require.Contains(t, d.Warnings[0], "are kept out of train, such as 2.jpg (val)")

		for names, want := range map[string]string{"\r\n\r\n": "is empty", "other.jpg": "none of the 1 images", "4.jpg": "held out in another split"} {
			_, err := loadFrom(dir, "data.val_list="+list(names))
			require.ErrorContains(t, err, want)
		}
	}
}

func TestAReplacedListIsAccountedFor(t *testing.T) {
	f := album(4, "")
	f["train.txt"], f["val.txt"] = "0.jpg\n1.jpg", "2.jpg\n3.jpg"
	dir := f.write(t)
	d := mustLoad(t, dir, "data.val_list="+testenv.Write(t, t.TempDir(), "list.txt", "2.jpg"))
	require.Equal(t, []Skip{{dir + "/val.txt", "data.val_list takes its place"}}, d.UnusedFiles)
	require.Empty(t, mustLoad(t, dir, "data.val_list="+dir+"/val.txt").UnusedFiles)
}

func TestAValListOnFlickr8kKeepsItsTestImages(t *testing.T) {
	list := testenv.Write(t, t.TempDir(), "val.txt", "2090545563_a4e66ec76b.jpg\n3393035454_2d2370ffd4.jpg\n")
	require.Equal(t, [3]int{6000, 2, 1000}, sizes(mustLoad(t, testenv.Shared(t, "data/flickr8k"), "data.val_list="+list)))
}

func TestLimitsKeepTheFirstOfASeededDraw(t *testing.T) {
	dir := album(50, "").write(t)
	all, few, more := mustLoad(t, dir), mustLoad(t, dir, "data.train_limit=7", "data.val_limit=2"), mustLoad(t, dir, "data.train_limit=20", "data.val_limit=99")
	require.Equal(t, [3]int{7, 2, 5}, sizes(few))
	require.Equal(t, [3]int{20, 5, 5}, sizes(more))
	require.Len(t, few.Images, 50)
	for _, split := range splitOrder {
		require.Subset(t, idsIn(more, split), idsIn(few, split))
		require.Subset(t, idsIn(all, split), idsIn(more, split))
	}
}

func TestImagesSayWhetherTheirSplitWasDrawn(t *testing.T) {
	f := album(5, "")
	f["test.txt"] = "4.jpg"
	for _, image := range mustLoad(t, f.write(t)).Images {
		require.Equal(t, image.ID != "4.jpg", image.Drawn, image.ID)
	}
}

func TestAHeldOutPictureNeverTrains(t *testing.T) {
	f := album(4, "")
	f["train.txt"], f["val.txt"] = "0.jpg\n1.jpg\n3.jpg", "2.jpg\n3.jpg"
	f["Images/0.jpg"], f["Images/2.jpg"] = string(testenv.PNG(t, 99)), string(testenv.PNG(t, 99))
	dir := f.write(t)
	d := mustLoad(t, dir)
	require.NoError(t, d.Verify(t.Context(), nil))
	d.DropLeaks() // a second call adds nothing
	require.Equal(t, map[string]string{"0.jpg": "", "1.jpg": Train, "2.jpg": Val, "3.jpg": Val}, splitsOf(d))
	require.Equal(t, []string{
		"1 of the images in " + filepath.Join(dir, "train.txt") + " are in another split too, and are kept out of train, such as 3.jpg (val)",
		"0.jpg is left out of training, since it is the same picture as 2.jpg (val)",
	}, d.Warnings)
}
