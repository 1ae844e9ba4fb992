package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/cell"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

func TestANameMeansAFinishedRun(t *testing.T) {
	s := newStudio(t, 10)
	s.captionByHand("D/captions.csv", 0, 10)
	stop := func(args ...string) (run track.Run) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var stdout bytes.Buffer
		require.Equal(t, exitInterrupted, execute(ctx, s.trainArgs(append(args, "--json", "--set", "train.epochs=50")...), &stdout, testenv.CancelAt{Text: "epoch 0/", Cancel: cancel}))
		require.NoError(t, json.Unmarshal(stdout.Bytes(), &run))
		return run
	}
	finished := asJSON[track.Run](t, s.trainArgs("--set", "train.learning_rate=0.05")...)
	want := asJSON[[]captioned](t, "caption", finished.ID, "D")
	later := stop()

	require.Equal(t, want, asJSON[[]captioned](t, "caption", "your-own", "D"))
	require.Equal(t, finished.ID, asJSON[track.Run](t, "pack", "your-own", "--out", "pack").ID)
	require.Equal(t, finished.ID, asJSON[track.Run](t, "runs", "show", "your-own").ID)
	require.Equal(t, finished.ID, asJSON[results.Evaluation](t, "eval", "your-own").Source.Run)
	require.Equal(t, finished.ID, asJSON[results.Comparison](t, "compare", "your-own").Rows[0].Run)
	require.Equal(t, finished.ID, cell.Run("your-own").ID)
	require.Contains(t, fails(t, "runs", "rm", "your-own"), "give the id of the one to remove")

	t.Log("one that has not finished is used by its id or as the only one, and that is said")
	only := stop("--set", "name=only", "--set", "seed=2")
	for ref, id := range map[string]string{later.ID: later.ID, "only": only.ID} {
		for _, args := range [][]string{{"caption", ref, "D"}, {"eval", ref}, {"pack", ref, "--out", ref + "-pack", "--with-encoder"}, {"caption", ref + "-pack", "D"}, {"export", ref, "--out", "tables"}} {
			require.Regexp(t, "run "+id+" .* has not finished", succeeds(t, args...).stderr, args)
		}
		require.Equal(t, track.Interrupted, asJSON[track.Run](t, "runs", "show", ref+"-pack").Status)
	}
	stop("--set", "name=only", "--set", "seed=3")
	require.Contains(t, fails(t, "caption", "only", "D"), `none of the 2 runs named "only" has finished`)
}

// splitsByPhoto returns the splits that each photo's files are in, where a file's name is its photo's and then a dash.
func splitsByPhoto(t *testing.T, args ...string) (byPhoto map[string][]string, count map[string]int) {
	out := t.TempDir()
	count = asJSON[survey](t, append([]string{"data", "D", "--out", out}, args...)...).Splits
	rows, err := fileio.ReadLog[struct {
		File  string `json:"file_name"`
		Split string `json:"split"`
	}](filepath.Join(out, dataset.MetadataFile))
	require.NoError(t, err)
	byPhoto = map[string][]string{}
	for _, row := range rows {
		if photo, _, _ := strings.Cut(filepath.Base(row.File), "-"); !slices.Contains(byPhoto[photo], row.Split) {
			byPhoto[photo] = append(byPhoto[photo], row.Split)
		}
	}
	return byPhoto, count
}

func TestCopiesAndBurstsStayTogether(t *testing.T) {
	s := newStudio(t, 0)
	add := func(name string, content []byte) {
		testenv.Write(t, "D", name+".jpg", content)
		testenv.Write(t, "D", name+".txt", "a photo called "+name)
	}
	for i := range 40 {
		add(fmt.Sprint(i, "-full"), testenv.JPEG(t, testenv.Photo(i), 1))
		add(fmt.Sprint(i, "-small"), testenv.JPEG(t, testenv.Photo(i), 0.75))
	}
	for frame := range 10 {
		add(fmt.Sprint("burst-", frame), testenv.JPEG(t, testenv.Frame(99, 2*frame), 1))
	}
	require.Len(t, asJSON[account](t, "data", "D").Twins, 41)
	for seed := range 4 {
		byPhoto, count := splitsByPhoto(t, "--set", fmt.Sprint("data.split_seed=", seed))
		require.Equal(t, map[string]int{"train": 74, "val": 8, "test": 8}, count)
		for photo, splits := range byPhoto {
			require.Len(t, splits, 1, photo)
		}
	}
	_, count := splitsByPhoto(t, "--set", "data.twins=exact")
	require.Equal(t, map[string]int{"train": 72, "val": 9, "test": 9}, count)

	t.Log("in splits that the user gives, a held-out image's twins are left out of training")
	list := "data.val_list=" + testenv.Write(t, ".", "val.txt", "0-full.jpg\nburst-0.jpg")
	byPhoto, count := splitsByPhoto(t, "--set", list)
	require.Equal(t, map[string]int{"train": 78, "val": 2}, count)
	require.Equal(t, []string{"val", ""}, byPhoto["0"])
	require.Contains(t, succeeds(t, "data", "D", "--set", list).stderr, "0-small.jpg is left out of training, since it is nearly the same picture as 0-full.jpg (val)")

	t.Log("on other data, a twin of a training image is not scored")
	succeeds(t, s.trainArgs("--set", list)...)
	for i, number := range []int{1, 500, 501} {
		testenv.Write(t, "other/test", fmt.Sprint(i, ".jpg"), testenv.JPEG(t, testenv.Photo(number), 0.5))
		testenv.Write(t, "other/test", fmt.Sprint(i, ".txt"), "a photo")
	}
	require.Equal(t, 1, asJSON[results.Evaluation](t, "eval", "your-own", "--data", "other").Source.TrainedOn)
}

func TestCaptionsOfTrainedImagesAreNotScored(t *testing.T) {
	s := newStudio(t, 20)
	s.captionByHand("D/captions.csv", 0, 20)
	first := asJSON[track.Run](t, s.trainArgs()...)
	s.addPhotos(20, 25)
	s.captionByHand("D/captions.csv", 0, 26)
	second := asJSON[track.Run](t, s.trainArgs("--set", "name=second", "--set", "train.epochs=0")...)
	succeeds(t, "caption", "your-own", "D", "--out", "p.csv")
	testenv.Write(t, ".", "printed.json", succeeds(t, "caption", "your-own", "D", "--json").stdout)

	t.Log("runs sets scores of different images apart, and says how many each rests on")
	o := succeeds(t, "runs", "--sort", "-val.cider")
	require.Contains(t, o.stderr, "2 different sets of images")
	require.Regexp(t, `(?s)val images.* [34] \(set 1\)[^\n]*\n\n.* [34] \(set 2\)`, o.stdout)
	require.Regexp(t, `images +4\n`, succeeds(t, "runs", "show", second.ID).stdout)

	succeeds(t, "runs", "rm", first.ID)
	for _, file := range []string{"p.csv", "printed.json"} {
		o = succeeds(t, "score", file, "--refs", "D", "--metrics", "quick", "--json")
		require.Len(t, printed[score.Result](t, o).PerImage, 8)
		require.Contains(t, o.stderr, "17 images are left out, since the model was trained on them")
		require.Len(t, asJSON[score.Result](t, "score", file, "--refs", "D", "--metrics", "quick", "--split", "train").PerImage, 17)

		o = succeeds(t, "import", file, "--refs", "D", "--metrics", "quick", "--json")
		require.Contains(t, printed[track.Run](t, o).Signatures["test"], "|images:8|")
		require.Contains(t, o.stderr, "17 images are left out")
	}

	t.Log("import names the references that it skipped, as score does")
	testenv.Write(t, "D", "captions.csv", contentOf(t, "D/captions.csv")+"p000.png,...\n")
	require.Contains(t, succeeds(t, "import", "p.csv", "--refs", "D", "--metrics", "quick").stderr, "1 of the references were skipped")
}

func TestNoSecretInAnAddressIsStoredOrExported(t *testing.T) {
	released, err := filepath.Abs("../../../lib/lab/testdata/released-7b27983/runs/hav3l2l4")
	require.NoError(t, err)
	s := newStudio(t, 8)
	s.captionByHand("D/captions.csv", 0, 8)
	const source = "https://me:FAKE@example.invalid/d.zip?a=1&token=FAKE"
	run := asJSON[track.Run](t, s.trainArgs("--set", "data.source="+source)...)
	require.Contains(t, string(run.Config), "example.invalid/d.zip")
	s.save("urls.csv", [][]string{{"image", "caption"}, {"https://example.invalid/a.jpg?sig=FAKE", "a dog"}, {"https://example.invalid/b.jpg?sig=FAKE", "a cat"}})
	require.Contains(t, asJSON[track.Run](t, "import", "urls.csv", "--refs", "urls.csv", "--metrics", "quick").Signatures["test"], "images:2")
	for i, ref := range []string{run.ID, released} {
		out := fmt.Sprint("out/", i)
		for _, args := range [][]string{{"pack", ref, "--out", out}, {"report", ref, "--out", out + ".html"}, {"export", ref, "urls", "--csv", "--coco", "--out", out + "-tables"}} {
			require.NotContains(t, succeeds(t, append(args, "--json")...).stdout, "FAKE")
		}
	}
	for _, dir := range []string{"out", os.Getenv("CAPLAB_RUNS")} {
		require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				require.False(t, strings.Contains(contentOf(t, path), "FAKE"), path)
			}
			return err
		}))
	}
	require.NotContains(t, fails(t, s.trainArgs("--data", "absent", "--set", "data.source="+source)...), "FAKE")
}

func TestARunIsEvaluatedWithAnotherPrompt(t *testing.T) {
	s := newStudio(t, 10)
	s.captionByHand("D/captions.csv", 0, 10)
	run := asJSON[*track.Run](t, s.trainArgs("--set", "train.epochs=0")...)
	o := succeeds(t, "eval", run.ID, "--set", "model.prompt=Other, please?", "--json")
	require.Contains(t, o.stderr, "with model.prompt=Other, please?, this is not the run's own")
	picked, err := results.Pick(run, printed[results.Evaluation](t, o).Key)
	require.NoError(t, err)
	evaluation, err := results.Of(picked, "val")
	require.NoError(t, err)
	item := evaluation.Items[0]
	require.Equal(t, item.Caption, asJSON[[]captioned](t, "caption", run.ID, "D/"+item.ID, "--prompt", "Other, please?")[0].Caption)
	require.NotEqual(t, item.Caption, asJSON[[]captioned](t, "caption", run.ID, "D/"+item.ID)[0].Caption)
}
