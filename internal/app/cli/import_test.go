package cli

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/browser"
	"github.com/caplab/caplab/internal/testenv/runtest"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

func writePredictions(t *testing.T, captions map[string]string) string {
	encoded, err := json.Marshal(captions)
	require.NoError(t, err)
	return testenv.Write(t, t.TempDir(), "theirs.json", encoded)
}

func TestAnImportedRunServesWhereATrainedOneDoes(t *testing.T) {
	bench := runtest.New(t)
	t.Setenv("CAPLAB_RUNS", bench.Store.Dir())
	ours := bench.Run("ours", 1, 0.2)
	own, err := results.Of(ours, dataset.Val)
	require.NoError(t, err)

	// The references are the run's. One image has no prediction, and three captions name a shape that is not there.
	refs, rows := t.TempDir(), []string{"image,caption,split"}
	captions, planted := map[string]string{}, []string{}
	for i, item := range own.Items {
		require.NoError(t, os.Link(bench.Data.Split(dataset.Val)[i].Path, filepath.Join(refs, item.ID)))
		for _, reference := range item.References {
			rows = append(rows, fmt.Sprintf("%s,%s,val", item.ID, reference))
		}
		if i > 0 {
			captions[item.ID] = item.References[0]
		}
		if i > 0 && len(planted) < 3 && !strings.Contains(item.References[0], "triangle") {
			captions[item.ID], planted = item.References[0]+" and a triangle", append(planted, item.ID)
		}
	}
	testenv.Write(t, refs, "captions.csv", strings.Join(rows, "\n"))
	file := writePredictions(t, captions)
	command := []string{"import", file, "--refs", refs, "--metrics", "quick"}
	theirs := asJSON[track.Run](t, command...)
	require.Equal(t, "theirs", theirs.Name)
	require.Equal(t, theirs.ID, asJSON[track.Run](t, command...).ID, "the same captions are found again")
	scored := asJSON[score.Result](t, "score", file, "--refs", refs, "--metrics", "quick")
	require.InDelta(t, scored.Scores[score.CIDEr], theirs.Scores["val"]["cider"], 1e-12)
	require.NoError(t, os.Remove(file))

	c := asJSON[results.Comparison](t, "compare", "ours", "theirs")
	require.Equal(t, len(captions), c.Rows[0].Images, c.Warnings)
	require.Positive(t, c.Rows[1].Differences[score.CIDEr].Delta)
	require.Empty(t, c.Settings)
	found := asJSON[runMistakes](t, "mistakes", "theirs", "ours")
	require.Equal(t, planted, found.InventingCaptions.Images)
	require.Zero(t, found.MissedObjects.Count)
	require.Positive(t, found.Beside.MissedObjects.Count)
	require.Regexp(t, `\n  triangle +\d+\.\d% \[.*\], 3 of \d+ `, caplab("mistakes", "theirs", "ours").stdout)

	out := t.TempDir()
	for _, args := range [][]string{{"export", "--out", out, "--coco"}, {"runs", "show", "theirs"}, {"score", "theirs", "--protocol", "spaces"}, {"report", "--out", filepath.Join(out, "r.html")}} {
		require.Zero(t, caplab(args...).status, args)
	}
	tables, err := results.ReadExport(out)
	require.NoError(t, err)
	require.Len(t, slices.DeleteFunc(tables.Predictions, func(row results.PredictionRow) bool { return row.Run != theirs.ID }), len(captions))
	for _, args := range [][]string{{"caption", "theirs", bench.Data.Images[0].Path}, {"eval", "theirs"}, {"pack", "theirs", "--out", filepath.Join(out, "pack")}} {
		require.Contains(t, caplab(args...).stderr, "was imported from a file of captions, so it has no model", args)
	}

	p := page{browser.Open(t), t, startDashboard(t)}
	p.open(url.Values{"tab": {"leaderboard"}})
	require.Equal(t, []string{"theirs", "ours"}, p.Texts("td.name"))
	p.open(url.Values{"tab": {"comparison"}})
	require.Contains(t, p.Texts(".comparison td"), fmt.Sprintf("%.3f [%.3f, %.3f]", c.Rows[0].Scores[score.CIDEr], c.Rows[0].Intervals[score.CIDEr].Low, c.Rows[0].Intervals[score.CIDEr].High))
	p.open(url.Values{"tab": {"gallery"}, "runs": {theirs.ID}})
	p.Wait(`$(".photo img").naturalWidth > 0`)
	p.open(url.Values{"tab": {"mistakes"}})
	p.Click(`[name="1,1,triangle"]`)
	p.Wait(`$$("dialog .photo img").length === 3 && $("dialog .photo img").naturalWidth > 0`)
	require.Equal(t, planted, browser.Eval[[]string](p.Tab, `$$("dialog .photo img").map((img) => img.alt)`))
	require.Empty(t, p.Errors())
}

func TestCaptionsAreJudgedByTheirImagesAlone(t *testing.T) {
	photos, dir := testenv.Shared(t, "data/flickr8k"), t.TempDir()
	data, err := dataset.References(t.Context(), photos, "", "")
	require.NoError(t, err)
	images, captions, table := data.Split(dataset.Test)[:6], map[string]string{}, "image\tcaption\tsplit\n"
	for i, image := range images {
		content, err := os.ReadFile(image.Path)
		require.NoError(t, err)
		testenv.Write(t, dir, image.ID, content)
		captions[image.ID] = images[[]int{1, 0, 2, 3, 4, 5}[i]].Captions[0] // the first two are swapped
		table += image.ID + "\t" + captions[image.ID] + "\t" + []string{"train", "val"}[i/5] + "\n"
	}
	result := asJSON[score.Result](t, "score", writePredictions(t, captions), "--refs", dir, "--metrics", "siglip_score")
	require.Len(t, result.PerImage, 6)
	require.Negative(t, result.PerImage[images[0].ID][score.SigLIPScore])
	require.Contains(t, result.Signature, "siglip:")

	testenv.Write(t, dir, "captions.tsv", table)
	misfits := asJSON[account](t, "data", dir, "--misfits", "100").Misfits
	require.Len(t, misfits, 6, "every split is ranked")
	require.ElementsMatch(t, []string{images[0].ID, images[1].ID}, []string{misfits[0].Image, misfits[1].Image})
	require.InDelta(t, result.PerImage[misfits[0].Image][score.SigLIPScore], misfits[0].Score, 1e-9)

	t.Log("captions of only some of the images do not hide the others")
	testenv.Write(t, dir, "captions.tsv", images[5].ID+"\ta dog runs\n")
	require.Equal(t, result.PerImage, asJSON[score.Result](t, "score", writePredictions(t, captions), "--refs", dir, "--metrics", "siglip_score").PerImage)
}
