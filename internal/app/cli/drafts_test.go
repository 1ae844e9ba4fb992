package cli

import (
	"context"
	"crypto/sha256"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/texttable"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/vlmtest"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// A studio is a folder D of photos in the working folder, and a tiny captioner.
type studio struct {
	t     *testing.T
	model string
}

func newStudio(t *testing.T, photos int) studio {
	t.Chdir(t.TempDir())
	t.Setenv("CAPLAB_RUNS", t.TempDir())
	t.Setenv("CAPLAB_DEVICE", "cpu")
	s := studio{t, vlmtest.Folder(t)}
	s.addPhotos(0, photos)
	return s
}

func photoName(number int) string { return fmt.Sprintf("p%03d.png", number) }
func personal(number int) string  { return fmt.Sprintf("My own words, number %d.", number) }

func (s studio) addPhotos(first, end int) {
	for i := first; i < end; i++ {
		testenv.Write(s.t, "D", photoName(i), testenv.PNG(s.t, i))
	}
}

// captionByHand writes a table with the person's captions of some photos.
func (s studio) captionByHand(file string, first, end int) {
	rows := [][]string{{"image", "caption"}}
	for i := first; i < end; i++ {
		rows = append(rows, []string{photoName(i), personal(i)})
	}
	s.save(file, rows)
}

func (s studio) captionArgs(args ...string) []string {
	return append([]string{"caption", s.model, "--set", "data.max_words=8"}, args...)
}

func (s studio) caption(args ...string) string {
	s.t.Helper()
	return succeeds(s.t, s.captionArgs(args...)...).stdout
}

func (s studio) trainArgs(args ...string) []string {
	return append([]string{
		"train", "your-own", "--data", "D", "--set", "model.name=" + s.model, "--set", "data.max_words=8", "--set", "train.epochs=1", "--set", "score.metrics=quick",
	}, args...)
}

func succeeds(t *testing.T, args ...string) outcome {
	t.Helper()
	o := caplab(args...)
	require.Zero(t, o.status, o.stderr)
	return o
}

func fails(t *testing.T, args ...string) string {
	t.Helper()
	o := caplab(args...)
	require.Equal(t, 1, o.status, o.stdout)
	return o.stderr
}

func (s studio) open(file string) [][]string {
	text, err := fileio.ReadText(file)
	require.NoError(s.t, err)
	reader := csv.NewReader(strings.NewReader(text))
	if header, _, _ := strings.Cut(text, "\n"); strings.Contains(header, ";") {
		reader.Comma = ';'
	}
	rows, err := reader.ReadAll()
	require.NoError(s.t, err)
	return rows
}

func (s studio) save(file string, rows [][]string) {
	var text strings.Builder
	require.NoError(s.t, csv.NewWriter(&text).WriteAll(rows))
	testenv.Write(s.t, ".", file, text.String())
}

// saveAsASpreadsheet writes a byte-order mark, semicolons and CRLF, and drops the guards against formulas.
func (s studio) saveAsASpreadsheet(file string, rows [][]string) {
	var text strings.Builder
	writer := csv.NewWriter(&text)
	writer.Comma, writer.UseCRLF = ';', true
	for _, row := range rows {
		row[1] = texttable.Unguard(row[1])
	}
	require.NoError(s.t, writer.WriteAll(rows))
	testenv.Write(s.t, ".", file, "\ufeff"+text.String())
}

// authors returns how many of the captions in a data set are people's, and how many are drafts.
func (s studio) authors(args ...string) []int {
	s.t.Helper()
	found := asJSON[survey](s.t, append([]string{"data"}, args...)...)
	return []int{found.People, found.Drafts}
}

func (s studio) references(dir string) []string {
	data, err := dataset.References(s.t.Context(), dir, "", "")
	require.NoError(s.t, err)
	return dataset.Captions(data.Images)
}

func TestSidecarsNeverHideAPersonsCaptions(t *testing.T) {
	for _, layout := range []string{"train.csv", "captions.csv", ".caption", ".png.txt"} {
		t.Run(layout, func(t *testing.T) {
			s := newStudio(t, 10)
			for i := range 10 {
				if strings.HasPrefix(layout, ".") {
					testenv.Write(t, "D", strings.TrimSuffix(photoName(i), ".png")+layout, personal(i))
				} else {
					s.captionByHand("D/"+layout, 0, 10)
				}
			}
			want := s.references("D")
			s.addPhotos(10, 12)
			s.caption("D/p010.png", "--sidecar")
			require.Equal(t, []int{10, 1}, s.authors("D"))
			s.caption("D", "--sidecar", "--out", "p.csv")
			require.Equal(t, want, s.references("D"))
			require.Less(t, asJSON[score.Result](t, "score", "p.csv", "--refs", "D", "--metrics", "quick").Scores[score.BLEU4], 0.01)
			require.Less(t, asJSON[track.Run](t, "import", "p.csv", "--refs", "D", "--metrics", "quick").Scores["test"]["bleu4"], 0.01)

			testenv.Write(t, "D", "p011.txt", "Corrected.")
			s.caption("D", "--sidecar", "--prompt", "Other?")
			require.Equal(t, append(want, "Corrected."), s.references("D"))
		})
	}
}

func TestDraftsAloneAreRefusedUnlessAskedFor(t *testing.T) {
	for _, output := range []string{"--out=D/captions.csv", "--out=D/mine.json", "--out=D/sub/out.jsonl", "--sidecar"} {
		t.Run(output, func(t *testing.T) {
			s := newStudio(t, 8)
			s.caption("D", output)
			s.caption("D", "--out", "p.csv")
			require.NoError(t, os.Rename("D", "E"))
			t.Setenv("CAPLAB_RUNS", t.TempDir())
			for _, args := range [][]string{{"data", "E"}, s.trainArgs("--data", "E"), {"score", "p.csv", "--refs", "E"}, {"import", "p.csv", "--refs", "E"}} {
				require.Regexp(t, "only drafts.* 8 by 0.*data.drafts=use", fails(t, args...))
			}
			_, err := dataset.References(t.Context(), "E", "", "")
			require.ErrorIs(t, err, dataset.ErrOnlyDrafts)

			const use = "--set=data.drafts=use"
			require.Contains(t, succeeds(t, "score", "p.csv", "--refs", "E", "--metrics", "quick", use).stderr, "drafts count as captions: 8 by")
			require.Regexp(t, `drafts used +8 by `+filepath.Base(s.model), succeeds(t, s.trainArgs("--data", "E", use, "--set", "train.epochs=0")...).stdout)
			succeeds(t, "data", "E", "--out", "saved", use)
			require.Contains(t, fails(t, "data", "saved"), "only drafts", "saving the data does not make them a person's")
		})
	}
}

func TestOneCorrectionAddsToTheOtherCaptions(t *testing.T) {
	s := newStudio(t, 10)
	s.captionByHand("D/train.csv", 0, 9)
	s.caption("D", "--out", "D/captions.csv")
	require.Equal(t, []int{9, 10}, s.authors("D"))
	rows := s.open("D/captions.csv")
	rows[1][1], rows[10][1] = "Corrected.", "New."
	s.save("D/captions.csv", rows)
	require.Equal(t, []int{11, 8}, s.authors("D"))
	require.Subset(t, s.references("D"), []string{personal(0), "Corrected.", personal(8), "New."})

	t.Log("with splits of its own, a photo that only a correction names is for training")
	s.captionByHand("D/train.csv", 0, 6)
	s.captionByHand("D/val.csv", 6, 9)
	require.Equal(t, map[string]int{"train": 7, "val": 3}, asJSON[survey](t, "data", "D").Splits)

	t.Log("a person's rows are not predictions of themselves")
	o := succeeds(t, "score", "D/captions.csv", "--refs", "D", "--metrics", "quick", "--json")
	require.Len(t, printed[score.Result](t, o).PerImage, 8)
	require.Contains(t, o.stderr, "2 rows are people's captions and their own references")
}

func TestACopyOfTheTableStillHoldsDraftsAndAnOlderTableNever(t *testing.T) {
	s := newStudio(t, 6)
	s.caption("D", "--out", "first.csv")
	same := s.open("first.csv")[:3]
	for _, row := range same[1:] {
		row[0] = filepath.Base(row[0])
	}
	s.save("D/train.csv", same)
	s.caption("D", "--out", "D/captions.csv")
	require.Equal(t, []int{2, 6}, s.authors("D"), "the model says what the person did, and that stays theirs")

	book := excelize.NewFile()
	for i, row := range s.open("D/captions.csv") {
		if i == 6 {
			row[1] = "Corrected."
		}
		require.NoError(t, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	require.NoError(t, book.SaveAs("D/corrected.xlsx"))
	require.NoError(t, os.Remove("D/captions.csv"))
	require.Equal(t, []int{3, 5}, s.authors("D"))
}

func TestSidecarsThatAreRenamedOrSortedIntoFoldersStayDrafts(t *testing.T) {
	s := newStudio(t, 3)
	s.caption("D", "--sidecar")
	testenv.Write(t, "D", "p002.txt", "Corrected.")
	require.NoError(t, os.Mkdir("D/dogs", 0o755))
	for _, extension := range []string{".png", ".txt"} {
		require.NoError(t, os.Rename("D/p000"+extension, "D/dogs/p000"+extension))
		require.NoError(t, os.Rename("D/p001"+extension, "D/beach"+extension))
	}
	require.Equal(t, []int{1, 2}, s.authors("D"))
}

func TestAStatusColumnApprovesAndMarks(t *testing.T) {
	s := newStudio(t, 5)
	s.save("D/captions.csv", [][]string{
		{"image", "Status", "caption"}, {"p000.png", "Approved", "A dog."}, {"p001.png", "draft", "A cat."}, {"p002.png", "", "A cow."}, {"p003.png", "rejected", "A hen."},
	})
	require.Equal(t, []string{"A dog.", "A cow."}, s.references("D"))
	require.Regexp(t, `(?s)by people +2\ndrafts +1\n.*from "Status"`, succeeds(t, "data", "D").stdout)

	s.caption("D", "--out", "D/captions.csv")
	rows := s.open("D/captions.csv")
	require.Equal(t, [][]string{{"p000.png", "Approved", "A dog."}, {"p003.png", "rejected", "A hen."}}, [][]string{rows[1], rows[4]})
	require.NotEqual(t, "A cat.", rows[2][2])
	require.Equal(t, []string{"p004.png", "draft"}, rows[5][:2])
	rows[2][1], rows[5][2] = "approved", "Edited, with its status left as it was."
	s.save("D/captions.csv", rows)
	s.caption("D", "--out", "D/captions.csv", "--prompt", "Other?")
	require.Equal(t, rows, s.open("D/captions.csv"))
	require.Equal(t, []int{4, 0}, s.authors("D"))
}

func TestASecondRoundKeepsCorrectionsAndAddsPhotos(t *testing.T) {
	s := newStudio(t, 6)
	s.caption("D", "--out", "D/captions.csv")
	rows := s.open("D/captions.csv")
	for i := range rows {
		rows[i] = append(rows[i], fmt.Sprint("note; ", i))
	}
	rows[0][2], rows[2][1] = "notes", "Café, \"corrected\"."
	slices.Reverse(rows[1:])
	s.saveAsASpreadsheet("D/captions.csv", rows)
	require.NoError(t, os.Chmod("D/captions.csv", 0o600))
	s.addPhotos(6, 8)
	require.NoError(t, os.Rename("D", "E"))

	for _, force := range []string{"--force=false", "--force"} {
		require.Regexp(t, "(?s)wrote 7 captions.*kept 1 rows", s.caption("E", "--out", "E/captions.csv", "--prompt", "Other?", force))
		now := s.open("E/captions.csv")
		require.Len(t, now, 9)
		for i, row := range rows {
			require.Equal(t, []string{row[0], row[2]}, []string{now[i][0], now[i][2]})
		}
		require.Equal(t, rows[5], now[5])
		require.NotEqual(t, rows[1][1], now[1][1], "a draft is drafted again")
		require.Equal(t, []int{1, 7}, s.authors("E"))
	}
	require.Regexp(t, "^\ufeffimage;caption;notes\r\n", contentOf(t, "E/captions.csv"))
	info, err := os.Stat("E/captions.csv")
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())

	s.caption("E/p000.png", "--out", "E/captions.csv")
	require.Len(t, s.open("E/captions.csv"), 9, "the rows of other photos stay")
	testenv.Write(t, "E", "captions.csv", "image,caption\np000.png,caf\xe9\n")
	require.Contains(t, fails(t, s.captionArgs("E", "--out", "E/captions.csv", "--force")...), "save it as UTF-8")
	require.Contains(t, fails(t, "data", "E"), "save it as UTF-8")
}

func TestJSONKeepsAPersonsRecords(t *testing.T) {
	const record = `{"file_name": "p000.png", "text": "Mine.",  "tags": [1, 2]}`
	for file, content := range map[string]string{"D/a.jsonl": record, "D/a.json": "[" + record + "]"} {
		s := newStudio(t, 3)
		testenv.Write(t, ".", file, content)
		s.caption("D", "--out", file)
		s.caption("D", "--out", file, "--prompt", "Other?")
		require.Contains(t, contentOf(t, file), record)
		require.Equal(t, 3, strings.Count(contentOf(t, file), `"file_name"`))
		require.Equal(t, []int{1, 2}, s.authors("D"))
	}
}

func TestAnInterruptOrAFailureLeavesNoLessThanWasThere(t *testing.T) {
	s := newStudio(t, 60)
	s.caption("D", "--out", "D/captions.csv")
	before := s.open("D/captions.csv")
	for i := range 400 {
		testenv.Write(t, "D", fmt.Sprintf("a%03d.png", i), testenv.PNG(t, 1000+i))
	}

	t.Log("at any moment, from the first instants through hashing to the captions")
	ask := "--prompt=" + time.Now().Format("15:04:05.000")
	for wait := 20 * time.Millisecond; len(s.open("D/captions.csv")) == len(before); wait += wait / 2 {
		command := testenv.Caplab(t, s.captionArgs("D", "--out", "D/captions.csv", ask)...)
		var stderr strings.Builder
		command.Stderr = &stderr
		require.NoError(t, command.Start())
		time.Sleep(wait)
		_ = command.Process.Signal(os.Interrupt) // it may have ended
		_ = command.Wait()
		require.Contains(t, []int{0, -1, exitInterrupted}, command.ProcessState.ExitCode(), stderr.String())
		require.NotRegexp(t, "panic|delete", stderr.String())
		for i, row := range s.open("D/captions.csv")[:len(before)] {
			require.Equal(t, before[i][0], row[0])
		}
		require.Contains(t, fails(t, "data", "D"), "only drafts")
	}

	require.NoError(t, os.Mkdir("D/a001.txt", 0o755))
	require.Contains(t, fails(t, s.captionArgs("D", "--out", "D/captions.csv", "--sidecar", ask)...), "cannot write D/a001.txt")
	require.Len(t, s.open("D/captions.csv"), 461)
	require.FileExists(t, "D/a002.txt")
}

func TestAnInterruptAtTheStartIsOnlyAnInterrupt(t *testing.T) {
	s := newStudio(t, 1)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var stderr strings.Builder
	require.Equal(t, exitInterrupted, execute(ctx, s.captionArgs("D"), io.Discard, &stderr))
	require.Equal(t, "caplab: interrupted\n", stderr.String())
}

func TestWhatIsGuardedAgainstFormulasReadsBack(t *testing.T) {
	s := newStudio(t, 0)
	testenv.Write(t, "D", "-a.png", testenv.PNG(t, 1))
	testenv.Write(t, "D", "'=b.png", testenv.PNG(t, 2))
	s.caption("D", "--out", "D/p.csv")
	s.caption("D", "--out", "D/p.csv", "--prompt", "Other?")
	rows := s.open("D/p.csv")
	require.Equal(t, []string{"image", "''=b.png", "'-a.png"}, []string{rows[0][0], rows[1][0], rows[2][0]})
	rows[1][1], rows[2][1] = "'tis a dot", "'- a dot"
	s.save("D/p.csv", rows)
	require.Equal(t, []string{"'tis a dot", "- a dot"}, s.references("D"))
	require.Empty(t, asJSON[survey](t, "data", "D").Skipped)
}

func TestTwoImagesNeverShareASidecar(t *testing.T) {
	s := newStudio(t, 1)
	testenv.Write(t, "D", "p000.jpg", testenv.PNG(t, 7))
	s.caption("D/p000.png", "--sidecar")
	first := contentOf(t, "D/p000.txt")
	require.Contains(t, fails(t, s.captionArgs("D/p000.jpg", "--sidecar")...), "D/p000.png and D/p000.jpg would both have their caption in D/p000.txt")
	require.Equal(t, first, contentOf(t, "D/p000.txt"))
}

func TestForceReplacesOnlyTextsThatNeverWereDrafts(t *testing.T) {
	s := newStudio(t, 2)
	testenv.Write(t, "D", "p000.txt", "Another tool's.")
	s.caption("D", "--sidecar")
	testenv.Write(t, "D", "p001.txt", "Corrected.")
	require.Contains(t, s.caption("D", "--sidecar", "--force"), "kept 1 text files")
	require.Equal(t, []string{"Corrected."}, s.references("D"))
}

func TestAnOutputThatCannotBeWrittenIsNoticedBeforeTheWork(t *testing.T) {
	newStudio(t, 1)
	for _, dir := range []string{"/proc/version", "/proc/self"} {
		for _, args := range [][]string{{"caption", "nobody/absent", "D", "--out", dir + "/p.csv"}, {"embed", "nobody/absent", "D", "--out", dir + "/f.npy"}, {"data", "absent", "--out", dir}} {
			require.Contains(t, fails(t, args...), "cannot write "+dir)
		}
	}
}

func TestADamagedRecordIsNamedAndATornOneIsNot(t *testing.T) {
	s := newStudio(t, 2)
	s.caption("D", "--out", "D/captions.csv")
	record := contentOf(t, "D/.captions.csv.drafts")
	testenv.Write(t, "D", ".captions.csv.drafts", record+`{"model":"to`)
	s.caption("D", "--out", "D/captions.csv", "--prompt", "Other?")
	require.Contains(t, fails(t, "data", "D"), "only drafts")
	testenv.Write(t, "D", ".captions.csv.drafts", "?"+record)
	require.Contains(t, fails(t, "data", "D"), ".captions.csv.drafts is damaged at line 1")
}

func TestWhatAReleasedCaplabMarkedCountsAsDrafts(t *testing.T) {
	released, err := filepath.Abs("../../../lib/lab/testdata/released-7b27983/drafted")
	require.NoError(t, err)
	s := newStudio(t, 0)
	for _, dir := range []string{"D", "edited"} {
		require.NoError(t, os.CopyFS(dir, os.DirFS(released)))
	}
	require.Contains(t, fails(t, "data", "D"), "only drafts")
	s.caption("D/p00.png", "--out", "D/captions.csv")
	rows := s.open("D/captions.csv")
	require.Len(t, rows, 4)
	rows[2][1] = "Corrected."
	s.save("D/captions.csv", rows)
	require.Equal(t, []string{"Corrected."}, s.references("D"))

	testenv.Write(t, "edited", "captions.csv", contentOf(t, "edited/captions.csv")+"\n")
	s.save("edited/train.csv", [][]string{{"image", "caption"}, {"p00.png", "Mine."}, {"p01.png", "Mine too."}})
	require.Equal(t, []string{"Mine.", "Mine too."}, s.references("edited")[:2])
	require.Contains(t, succeeds(t, "data", "edited").stderr, "nothing shows which of its 3 rows were edited")

	t.Setenv(cache.Env, t.TempDir())
	testenv.Write(t, "texts", "a.png", testenv.PNG(t, 1))
	text, err := filepath.Abs(testenv.Write(t, "texts", "a.txt", "A draft.\n"))
	require.NoError(t, err)
	name := fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
	testenv.Write(t, os.Getenv(cache.Env), filepath.Join("sidecars", name[:2], name), fmt.Sprintf("%x", sha256.Sum256([]byte("A draft.\n"))))
	require.Contains(t, fails(t, "data", "texts"), "only drafts")
}
