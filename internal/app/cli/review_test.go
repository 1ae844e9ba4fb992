package cli

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/review"
)

// small are the settings under which the studio's model trains in a moment.
var small = []string{"data.max_words=8", "train.epochs=1", "score.metrics=quick"}

func (s studio) review(set ...string) *review.Review {
	r, err := review.Open(s.t.Context(), lab.Lab{Status: io.Discard}, "D", review.Options{Model: s.model, Set: append(set, small...)})
	require.NoError(s.t, err)
	s.t.Cleanup(r.Close)
	return r
}

// decide approves each photo with its caption, or excludes it if that is empty.
func (s studio) decide(r *review.Review, captions map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(captions)) {
		photo, err := r.Photo(name)
		require.NoError(s.t, err)
		decision := photo.Approve(captions[name])
		if captions[name] == "" {
			decision = photo.Exclude()
		}
		_, err = r.Decide(s.t.Context(), decision)
		require.NoError(s.t, err)
	}
}

func TestTheLeastCertainDraftsComeFirstAndTheHeldOutAtRandom(t *testing.T) {
	s := newStudio(t, 40)
	r := s.review()
	require.NoError(t, r.DraftAll(t.Context()))
	confidence := map[string]float64{}
	for _, c := range asJSON[[]captioned](t, s.captionArgs("D")...) {
		confidence[filepath.Base(c.Image)] = c.Confidence
	}
	doubts, queue := map[bool][]float64{}, r.Queue(100)
	require.Len(t, queue, 40)
	for i, photo := range queue {
		require.Equal(t, confidence[photo.Name], photo.Confidence)
		require.True(t, i >= 20 || photo.HeldOut == (i%5 == 4), i)
		doubts[photo.HeldOut] = append(doubts[photo.HeldOut], photo.Confidence)
	}
	require.IsNonDecreasing(t, doubts[false])
	require.False(t, slices.IsSorted(doubts[true]))
	r.Skip(queue[0].Name)
	require.Equal(t, queue[0], r.Queue(100)[39])
}

func TestEveryCommandReadsTheReviews(t *testing.T) {
	s := newStudio(t, 30)
	s.captionByHand("D/mine.csv", 0, 3)
	s.caption("D", "--out", "D/drafts.csv")
	before := filesOf(t, "D")
	captions := map[string]string{photoName(0): "Corrected.", photoName(1): "", photoName(29): ""}
	for i := 3; i < 20; i++ {
		captions[photoName(i)] = personal(i)
	}
	r := s.review()
	s.decide(r, captions)
	counts := r.Counts()
	require.Equal(t, review.Counts{Photos: 30, Approved: 19, Excluded: 2, Waiting: 9, HeldOut: counts.HeldOut}, counts)
	require.Positive(t, counts.HeldOut)
	require.Subset(t, filesOf(t, "D"), before, "no photo and no caption file has changed")

	t.Log("data and score, after a rename")
	require.NoError(t, os.Mkdir("D/sorted", 0o755))
	require.NoError(t, os.Rename("D/"+photoName(5), "D/sorted/renamed.png"))
	require.NoError(t, os.Remove("D/drafts.csv"))
	found := asJSON[survey](t, "data", "D")
	require.Equal(t, []int{19, counts.HeldOut}, []int{found.People, found.Splits[dataset.Test]})
	for _, source := range []string{"D", "D/reviews.jsonl"} {
		require.Subset(t, s.references(source), []string{"Corrected.", personal(2), personal(5)})
		require.NotContains(t, s.references(source), personal(0))
		require.NotContains(t, s.references(source), personal(1))
	}

	t.Log("train holds the same photos out")
	succeeds(t, s.trainArgs()...)
	for _, c := range asJSON[[]captioned](t, "caption", "your-own", "D") {
		photo, _ := r.Photo(filepath.Base(c.Image))
		require.False(t, c.TrainedOn && (photo.HeldOut || photo.Status == review.Excluded), c.Image)
	}

	t.Log("caption gives a reviewed photo its caption, and follows a later review")
	table := func() map[string]string {
		s.caption("D", "--out", "all.csv")
		rows := map[string]string{}
		for _, row := range s.open("all.csv")[1:] {
			rows[row[0]] = row[1]
		}
		return rows
	}
	rows := table()
	require.Len(t, rows, 28)
	require.Equal(t, personal(5), rows["D/sorted/renamed.png"])
	s.decide(r, map[string]string{photoName(0): "Corrected again."})
	require.Equal(t, "Corrected again.", table()["D/"+photoName(0)])
	require.Contains(t, succeeds(t, "score", "all.csv", "--refs", "D", "--split", "train", "--metrics", "quick").stderr, "their own references")
	require.NoError(t, os.Remove("D/reviews.jsonl"))
	require.Equal(t, "Corrected again.", table()["D/"+photoName(0)], "no draft takes its place")
}

func TestReviewsThatAnotherProgramWroteHoldTwinsOutTogether(t *testing.T) {
	newStudio(t, 0)
	var log strings.Builder
	for i := range 60 {
		name, content := fmt.Sprintf("%d-%d.jpg", i/3, i%3), testenv.JPEG(t, testenv.Frame(i/3, i%3), 1)
		testenv.Write(t, "D", name, content)
		fmt.Fprintf(&log, `{"sha256": "%x", "image": %q, "caption": "A pattern.", "status": "approved"}`+"\n", sha256.Sum256(content), name)
	}
	testenv.Write(t, "D", "reviews.jsonl", log.String())
	data, err := dataset.References(t.Context(), "D", "", "")
	require.NoError(t, err)
	require.NoError(t, data.Verify(t.Context(), nil))
	require.NotEmpty(t, data.Split(dataset.Test))
	splits := map[string]string{}
	for _, image := range data.Images {
		burst, _, _ := strings.Cut(image.ID, "-")
		splits[burst] = cmp.Or(splits[burst], image.Split)
		require.Equal(t, splits[burst], image.Split, image.ID)
	}
}

func TestARoundCanStartFromARunOfEitherFamily(t *testing.T) {
	s := newStudio(t, 12)
	s.captionByHand("D/mine.csv", 0, 6)
	succeeds(t, s.trainArgs()...)
	succeeds(t, "train", "demo-small", "--data", "D", "--set", "train.epochs=1", "--set", "encoder.size=16", "--set", "encoder.grid=2", "--set", "data.style=")
	s.decide(s.review(), map[string]string{photoName(7): "Another one.", photoName(8): "And one more."})
	for _, name := range []string{"your-own", "demo-small"} {
		report := asJSON[reviewReport](t, "review", "D", "--model", name, "--train", "--out", name+".csv", "--all")
		require.Len(t, report.Rounds, 2, "another model starts the rounds afresh")
		require.Equal(t, 4, report.Counts.Drafts)
		record := asJSON[struct{ Details struct{ Parents []string } }](t, "runs", "show", report.Rounds[1].Source)
		require.Equal(t, []string{asJSON[struct{ ID string }](t, "runs", "show", name).ID}, record.Details.Parents)
		require.Equal(t, report.Rounds, asJSON[reviewReport](t, "review", "D", "--train").Rounds, "nothing new was approved")
	}
}

func TestDelivery(t *testing.T) {
	s := newStudio(t, 6)
	const tricky = `=1+1, "café" <b>`
	testenv.Write(t, "D", "p002.txt", "My own file.")
	require.Contains(t, fails(t, "review", "D", "--train"), "at least 2 approved")
	r := s.review()
	s.decide(r, map[string]string{photoName(0): tricky, photoName(1): "", photoName(2): "Corrected."})
	succeeds(t, "review", "D", "--out", "approved.csv", "--sidecar")
	require.Equal(t, [][]string{{"image", "caption", "status"}, {"D/p000.png", "'" + tricky, "approved"}, {"D/p002.png", "Corrected.", "approved"}}, s.open("approved.csv"))
	require.Equal(t, tricky+"\n", contentOf(t, "D/p000.txt"))
	require.Equal(t, "My own file.", contentOf(t, "D/p002.txt"))
	require.NoFileExists(t, "D/p003.txt")

	t.Log("all of them, into the folder itself, after another correction")
	s.decide(r, map[string]string{photoName(0): "Better."})
	report := asJSON[reviewReport](t, "review", "D", "--out", "D/all.jsonl", "--sidecar", "--all")
	require.Equal(t, &review.Tally{Rows: 6, Sidecars: 4, Kept: 1}, report.Delivered)
	require.Equal(t, "Better.\n", contentOf(t, "D/p000.txt"))
	require.Equal(t, 3, strings.Count(contentOf(t, "D/all.jsonl"), `"status":"draft"`))
	require.NoFileExists(t, "D/p001.txt")
	require.Equal(t, []string{"Better.", "Corrected."}, s.references("D"), "no delivered draft passes for a person's")
	require.Equal(t, 2, asJSON[reviewReport](t, "review", "D", "--status").Counts.Approved)

	s.captionByHand("mine.csv", 0, 1)
	require.Contains(t, fails(t, "review", "D", "--out", "mine.csv"), "no record of writing it")
	require.Contains(t, fails(t, "review", "D", "--out", "D/reviews.jsonl", "--force"), "the log of reviews")
	require.Contains(t, fails(t, "review", "D", "--out", "a.xlsx"), "should end in")
}

func TestTheManualsExiftoolCommandWritesAltTextAndLosesNoReview(t *testing.T) {
	exiftool := testenv.Program(t, nil, "exiftool")
	command := regexp.MustCompile(`(?m)^    (exiftool .*)$`).FindStringSubmatch(contentOf(t, "../../../docs/review.md"))[1]
	s := newStudio(t, 0)
	captions := map[string]string{"a b.jpg": `Café, "$HOME" & <b>`, "trip/c.jpg": "A second one."}
	for i, name := range []string{"a b.jpg", "trip/c.jpg", "unread.jpg"} {
		testenv.Write(t, "D", name, testenv.JPEG(t, testenv.Photo(i), 1))
	}
	s.decide(s.review(), captions)
	succeeds(t, "review", "D", "--sidecar")
	output, err := exec.Command("sh", "-c", strings.Replace(command, " photos", " D", 1)).CombinedOutput()
	require.NoError(t, err, string(output))
	for name, caption := range captions {
		written, err := exec.Command(exiftool, "-b", "-AltTextAccessibility", filepath.Join("D", name)).Output()
		require.NoError(t, err)
		require.Equal(t, caption, string(written))
	}
	require.NoFileExists(t, "D/unread.jpg_original")
	require.Contains(t, succeeds(t, "data", "D").stdout, "(reviews): 2 of 2 rows used")
	photo, err := s.review().Photo("a b.jpg")
	require.NoError(t, err)
	require.Equal(t, 1, photo.Revision)
}
