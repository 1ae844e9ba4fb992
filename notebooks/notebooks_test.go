package notebooks_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/browser"
	"github.com/caplab/caplab/internal/testenv/vlmtest"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/track"
	"github.com/caplab/caplab/notebooks"
)

func TestTheyAreWrittenWithoutOutputsAndNeverReplaced(t *testing.T) {
	dir := t.TempDir()
	mine := testenv.Write(t, dir, "1-quick-start.ipynb", `{"cells": []}`)
	require.NoError(t, notebooks.Write(dir))
	paths, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.Len(t, paths, 7)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		var n notebook
		require.NoError(t, json.Unmarshal(content, &n))
		require.Equal(t, path == mine, len(n.Cells) == 0)
		for _, cell := range n.Cells {
			require.Empty(t, cell.Outputs, path)
		}
	}
}

func TestACellThatNeedsAnothersDeclarationsSaysWhich(t *testing.T) {
	paths, err := filepath.Glob("*.ipynb")
	require.NoError(t, err)
	declaration := regexp.MustCompile(`(?m)^(?:var|func|const|type) (\w+)`)
	for _, path := range paths {
		n, err := fileio.ReadJSON[notebook](path)
		require.NoError(t, err)
		var declared []string
		for i, cell := range n.Cells {
			top, body, runs := strings.Cut(strings.Join(cell.Source, ""), "%%")
			for _, name := range declared {
				if uses := regexp.MustCompile(`[^\w."]` + name + `[.(,)]`); runs && uses.MatchString(body) && !strings.Contains(top, "const runThe") && !strings.Contains(body, name+" :=") {
					require.Contains(t, body, "runThe", "cell %d of %s uses %s", i+1, path, name)
				}
			}
			for _, match := range declaration.FindAllStringSubmatch(top, -1) {
				declared = append(declared, match[1])
			}
		}
	}
}

func TestANotebookInASubfolderSeesTheProjectsRuns(t *testing.T) {
	project := t.TempDir()
	t.Setenv("CAPLAB_RUNS", "")
	t.Chdir(filepath.Dir(testenv.Write(t, project, "notebooks/mine/old/a.ipynb", "{}")))
	require.NotEqual(t, filepath.Join(project, "runs"), track.Open("").Dir(), "any folder may have that name")
	require.NoError(t, notebooks.Write(filepath.Join(project, "notebooks")))
	require.Equal(t, filepath.Join(project, "runs"), track.Open("").Dir())
}

func TestVOC(t *testing.T) {
	p := newProject(t)
	require.NoError(t, dataset.DrawScenes(filepath.Join(p.dir, "data/voc2012"), 40, 1))
	outcomes := p.passToTheEnd(p.edit("2-voc.ipynb", `"train.epochs=5"`, `"train.epochs=1", "decoder.hidden=32"`))
	require.Contains(t, outcomes[4].html, "Missed, of the images that have it")
	require.Len(t, p.runs(`name == "voc-lstm" and status == "finished"`), 1)
}

func TestFlickr8k(t *testing.T) {
	p := newProject(t)
	const small = `"train.epochs=1", "encoder.name=microsoft/resnet-50", "decoder.layers=1", "decoder.width=32"`
	require.NoError(t, dataset.DrawScenes(filepath.Join(p.dir, "data/flickr8k"), 40, 2))
	outcomes := p.passToTheEnd(p.edit("3-flickr8k.ipynb", `"train.epochs=10"`, small+`, "data.style=fluent"`)) // for several references
	require.Contains(t, outcomes[len(outcomes)-1].html, "bertscore_f1")
}

func TestYourOwnImagesNeedNoCaptionsAndNoEarlierRun(t *testing.T) {
	p := newProject(t)
	corrections := ""
	for i := range 20 {
		testenv.Write(t, p.dir, fmt.Sprintf("data/mine/%d.png", i), testenv.PNG(t, i))
		if i < 16 {
			corrections += fmt.Sprintf(`"%d.png": "a grey blizzard", `, i)
		}
	}
	testenv.Write(t, p.dir, "data/new/unseen.png", testenv.PNG(t, 99))
	outcomes := p.passToTheEnd(p.edit("6-your-own-images.ipynb", `Set: []string{"train.epochs=4"}`, fmt.Sprintf(`Model: %q, Set: []string{"train.epochs=1"}`, vlmtest.Folder(t)),
		`// "beach.jpg"`, corrections+"//"))
	require.Contains(t, outcomes[1].text, "Approved:16")
	require.Contains(t, outcomes[2].html, "epoch 0/1")
	require.Contains(t, outcomes[3].text, "Too few to tell")
	require.Contains(t, outcomes[5].html, "unseen.png")
	require.FileExists(t, filepath.Join(filepath.Dir(p.write()), "export", "captions.csv"))
}

func TestCompare(t *testing.T) {
	p := newProject(t)
	captions := "image,caption\n" // and no object labels
	for i := range 60 {
		testenv.Write(t, p.dir, fmt.Sprintf("data/%d.png", i), testenv.PNG(t, i))
		captions += fmt.Sprintf("%d.png,%s\n", i, []string{"a grey blizzard", "some snow at night", "a grey and white screen"}[i%3])
	}
	testenv.Write(t, p.dir, "data/captions.csv", captions)
	outcomes := p.passToTheEnd(p.edit("4-compare.ipynb", "3000", "1", `"data.dir="+scenes`, `"data.dir=../data"`, "train.epochs=8", "train.epochs=1", "Seeds: 3", "Seeds: 2", "2e-3,5e-3", "5e-3"))
	runs := p.runs(`status == "finished"`)
	require.Len(t, runs, 4)
	cider := func(run *track.Run) float64 { return run.Scores["val"]["cider"] }
	// means has the mean CIDEr of each width's two seeds, as a view prints it.
	var means []string
	for _, width := range []int{32, 64} {
		seeds := p.runs(fmt.Sprint("decoder.width == ", width))
		require.Len(t, seeds, 2)
		means = append(means, fmt.Sprintf("%.3f", (cider(seeds[0])+cider(seeds[1]))/2))
	}
	tab := browser.Open(t)
	tab.Patience = 2 * time.Minute // other notebooks train meanwhile
	show := func(cell int, drawn string) {
		tab.Visit("file://" + testenv.Write(t, p.dir, "cell.html", `<meta charset="utf-8">`+outcomes[cell].html))
		tab.Wait(drawn)
	}
	const comparedCider = `$$(".comparison tr").find((row) => row.firstChild.textContent === "cider").querySelectorAll("b")`
	compared := func() []string {
		return browser.Eval[[]string](tab, "Array.from("+comparedCider+", (b) => b.textContent)")
	}

	t.Log("the leaderboard, the curves and the comparison each join a width's seeds")
	show(0, `$(".leaderboard")`)
	column := slices.Index(tab.Texts(".leaderboard th"), "cider") + 1
	require.ElementsMatch(t, means, tab.Texts(fmt.Sprintf(".leaderboard td:nth-child(%d) > :first-child", column)))
	show(1, `$(".plot canvas")`)
	require.Equal(t, []string{"train/loss", "val/cider"}, tab.Texts("figcaption span"))
	require.Regexp(t, `^.*32.* \(2 seeds\)\n.*64.* \(2 seeds\)$`, strings.Join(tab.Texts(".legend button"), "\n"))
	show(2, `$$(".plot canvas").length === 2`)
	require.Equal(t, []string{"Settings and cider (val)", "cider (val) against training time"}, tab.Texts("figcaption span"))
	show(3, `$(".comparison")`)
	require.Equal(t, means, compared())

	t.Log("the worst run and the best are compared, image by image")
	show(4, `$(".comparison") && $(".photo")`)
	require.NoError(t, track.Sort(runs, "scores.val.cider"))
	require.Equal(t, []string{fmt.Sprintf("%.3f", cider(runs[0])), fmt.Sprintf("%.3f", cider(runs[3]))}, compared())
	require.Len(t, tab.Texts(".captions b"), 2*len(tab.Texts(".photo")))
	require.Empty(t, tab.Errors())

	t.Log("the export has every logged point")
	points := 0
	for _, run := range runs {
		for _, metric := range run.Metrics {
			points += metric.Count
		}
	}
	require.Regexp(t, fmt.Sprintf(`4 runs, %d points and [1-9]\d* captions`, points), outcomes[5].text)
	show(6, `$(".plot canvas")`)
	require.Contains(t, outcomes[5].text, fmt.Sprint(" ", browser.Eval[int](tab, browser.FirstChart+".getOption().series[0].data.length"), " captions"))
}

func TestYourOwnModel(t *testing.T) {
	p := newProject(t)
	small := []string{"3000", "60", "train.epochs=8", "train.epochs=1", "decoder.hidden=64,128", "decoder.hidden=64,8"}
	outcomes := p.passToTheEnd(p.edit("5-your-own-model.ipynb", small...))
	require.Contains(t, outcomes[2].text, "keeps its promises")
	require.NotContains(t, outcomes[5].html, "decoder's code", "a sweep over its options edits nothing")
	early := p.afterARestart(p.edit("5-your-own-model.ipynb", small...), 2)
	require.Contains(t, early.raised+early.html, "undefined: runTheFirstThreeCells")
	gru := func() []*track.Run {
		return p.runs(`decoder.name == "gru" and decoder.hidden == 64 and not (name startsWith "focal")`)
	}
	require.Len(t, gru(), 1, "the sweep found the run of the cell before it")

	focal := p.runs(`loss.name == "focal" and scores.val.length_gap >= 0`)
	require.Len(t, focal, 2)
	require.Contains(t, outcomes[len(outcomes)-1].html, "length_gap")
	table, err := p.caplab("compare", focal[0].ID, focal[1].ID).CombinedOutput()
	require.NoError(t, err, string(table))
	require.Regexp(t, `loss.gamma(.|\n)*length_gap`, string(table))

	t.Log("the command line does all but caption")
	for _, args := range [][]string{{"report", "gru"}, {"score", "gru", "--protocol", "nltk"}} {
		output, err := p.caplab(args...).CombinedOutput()
		require.NoError(t, err, string(output))
	}
	output, err := p.caplab("caption", "gru", testenv.Write(t, p.dir, "a.png", testenv.PNG(t, 1))).CombinedOutput()
	require.Error(t, err)
	require.Regexp(t, `^caplab: .*no decoder named "gru".*\n$`, string(output))

	t.Log("edited code is another run, and a mistake is one sentence")
	var n notebook
	content, err := os.ReadFile(p.edit("5-your-own-model.ipynb", small...))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(content, &n))
	var code []string
	for _, cell := range n.Cells {
		if cell.Type == "code" {
			declarations, _, _ := strings.Cut(strings.Join(cell.Source, ""), "%%")
			code = append(code, declarations)
		}
	}
	const train = "\n%%\ncell.Must(lab.Lab{}.Train(cell.Context(), settings(\"name=gru\", \"decoder.name=gru\")))"
	outcomes = p.execute(p.write(
		strings.Join(code[:3], "\n")+train,
		strings.Replace(code[1], "graph.Tanh(g.fresh", "graph.Sin(g.fresh", 1)+train,
		strings.Replace(code[1], "3*o.Hidden, o.Hidden", "2*o.Hidden, o.Hidden", 1)+train,
		"%%\npanic(1)",
	))
	require.Contains(t, outcomes[0].html, "has already finished")
	require.False(t, outcomes[1].failed(), outcomes[1].text)
	require.Len(t, gru(), 2)
	require.Regexp(t, `^cannot build or run the model in gru.Step \(at .*g\.fresh\.Forward.*\nexit status 1\s*$`, outcomes[2].text)
	require.True(t, outcomes[3].failed(), "these tests would not notice a panic")
}

func TestPublicPredictionsBecomeAPapersTable(t *testing.T) {
	a, b := testenv.Shared(t, "golden/flickr8k-test-a.predictions.json"), testenv.Shared(t, "golden/flickr8k-test-b.predictions.json")
	small := fmt.Sprintf(`"train.epochs=2", "data.features=%s", "data.train_limit=2000", "data.val_limit=100", "decoder.layers=1", "decoder.width=96", "train.average=0", "search.consensus=false"`,
		testenv.Shared(t, "features/flickr8k-siglip.npy"))
	p := newProject(t)
	outcomes := p.passToTheEnd(p.edit("7-paper.ipynb", "../data/flickr8k", testenv.Shared(t, "data/flickr8k"), `"train.epochs=10"`, small, "../data/predictions/a.json", a, "../data/predictions/b.json", b))
	table := outcomes[2].text
	require.Regexp(t, `System & B@1 & B@4 & M & R & C \\\\\n\\midrule\nModel A & .*23\.0.*\nModel B & .*\nOurs & .*\n\\midrule\nhuman & 64.7 & 21.4 & 25.5 & 49.5 & 82.0 `, table)
	testenv.LaTeX(t, "paper", table)

	tab := browser.Open(t)
	tab.Patience = 2 * time.Minute // other notebooks train meanwhile
	tab.Visit("file://" + testenv.Write(t, p.dir, "cell.html", `<meta charset="utf-8">`+outcomes[1].html))
	tab.Wait(`$(".mistakes") && $(".photo")`)
	tab.Screenshot("mistakes")
	tab.Click(".mistakes button")
	tab.Wait(`$$("dialog img").length === 3 && $$("dialog img").every((img) => img.naturalWidth > 0)`)
	tab.Screenshot("mistakes-open")
	require.Empty(t, tab.Errors())
}

func TestAbsentDataIsExplained(t *testing.T) {
	p := newProject(t)
	outcomes := p.execute(p.edit("3-flickr8k.ipynb"))
	require.Contains(t, outcomes[0].text, "data/flickr8k; get Flickr8k from Kaggle")
	require.Contains(t, outcomes[0].text, "name its folder with data.dir", "a cell has no flags")
}
