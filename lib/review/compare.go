package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/model"

	"github.com/caplab/caplab/internal/run/corpus"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/score"
)

// A Verdict says whether a round is better than another.
type Verdict string

// The verdicts. There are TooFew photos where the interval includes zero, or cannot be trusted.
const (
	Better Verdict = "better"
	Worse  Verdict = "worse"
	TooFew Verdict = "too few to tell"
)

// leastToTell is the fewest photos whose bootstrap interval is shown. On fewer it is much too narrow.
const leastToTell = 10

// A Comparison has every round's captions of the same held-out photos, against the person's.
type Comparison struct {
	Photos int      `json:"photos"`
	Rounds []Scored `json:"rounds"`
	// Summary answers "is it better?" in a sentence, and Caveat says whom the references favour.
	Summary string `json:"summary"`
	Caveat  string `json:"caveat,omitempty"`
}

// Scored is one round of a comparison.
type Scored struct {
	Round
	CIDEr float64 `json:"cider"`
	// ToChange is the share of its words that would have to be changed to give the person's captions.
	ToChange float64 `json:"to_change"`
	// Unchanged counts the references that are its own drafts, approved as they were.
	Unchanged int `json:"unchanged"`
	// These are paired tests of its CIDEr. They are nil for the first model.
	AgainstFirst    *Test `json:"against_first,omitempty"`
	AgainstPrevious *Test `json:"against_previous,omitempty"`
}

// A Test is a difference with its 95% interval, which is nil on fewer than ten photos.
type Test struct {
	Delta    float64         `json:"delta"`
	Interval *score.Interval `json:"interval,omitempty"`
	Verdict  Verdict         `json:"verdict"`
}

func (t Test) String() string {
	if t.Interval == nil {
		return fmt.Sprintf("%+.2f: %s", t.Delta, t.Verdict)
	}
	return fmt.Sprintf("%+.2f [%+.2f, %+.2f]: %s", t.Delta, t.Interval.Low, t.Interval.High, t.Verdict)
}

// Compare has each round caption the approved photos that are held out, and tests the differences.
func (r *Review) Compare(ctx context.Context) (c Comparison, err error) {
	rounds := r.Rounds()
	images, err := r.heldOut(ctx)
	if c.Photos = len(images); err != nil || len(rounds) < 2 || len(images) < 2 {
		c.Summary = c.summarize(len(rounds))
		return c, err
	}
	captions, seen := make([]map[string]string, len(rounds)), map[string]bool{}
	for i, round := range slices.Backward(rounds) {
		if captions[i], err = r.captionsOf(ctx, round, images, seen); err != nil {
			return c, err
		}
	}
	images = slices.DeleteFunc(images, func(image dataset.Image) bool { return seen[image.ID] })
	c.Photos = len(images)
	results := make([]*score.Result, len(rounds))
	for i := 0; i < len(rounds) && len(images) >= 2; i++ {
		s, items := Scored{Round: rounds[i]}, dataset.Items(images)
		var edits edits
		for k, image := range images {
			items[k].Caption = captions[i][image.ID]
			edits.add(items[k].Caption, image.Captions[0])
			if review, _ := r.book.Of(image.Hash); review.Model == s.Model && review.Draft == review.Caption {
				s.Unchanged++
			}
		}
		if results[i], err = score.Score(ctx, items, score.Options{Metrics: []score.Metric{score.CIDEr}}); err != nil {
			return c, err
		}
		if s.CIDEr, s.ToChange = results[i].Scores[score.CIDEr], edits.share(); i > 0 {
			s.AgainstFirst, s.AgainstPrevious = test(results[0], results[i]), test(results[i-1], results[i])
		}
		c.Rounds = append(c.Rounds, s)
	}
	c.Summary, c.Caveat = c.summarize(len(rounds)), c.caveat()
	return c, nil
}

// heldOut returns the reviewed images of the data's test split.
func (r *Review) heldOut(ctx context.Context) ([]dataset.Image, error) {
	if err := r.Scan(ctx); err != nil || r.Counts().HeldOut == 0 {
		return nil, err
	}
	data, err := corpus.Read(ctx, r.settings.Reading(), nil)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(data.Split(dataset.Test), func(image dataset.Image) bool {
		review, _ := r.book.Of(image.Hash)
		return review.Status == "" || image.Prompt != review.Prompt && data.Picture(image) != image.ID
	}), nil
}

// captionsOf returns a round's captions by the images' IDs, and adds to seen those that it has learned from.
func (r *Review) captionsOf(ctx context.Context, round Round, images []dataset.Image, seen map[string]bool) (map[string]string, error) {
	captions := map[string]string{}
	return captions, r.withModel(ctx, round, func(captioner *lab.Captioner) error {
		trainedOn, err := captioner.TrainedOn(ctx, dataset.Paths(images)...)
		if err != nil {
			return err
		}
		results, err := captioner.Answer(ctx, model.Requests(images, "")...)
		for i, result := range results {
			captions[images[i].ID], seen[images[i].ID] = result.Caption, seen[images[i].ID] || trainedOn[i]
		}
		if errors.Is(err, lab.ErrLeftOut) { // an image that it declines leaves every word to the person
			return nil
		}
		return err
	})
}

func test(before, after *score.Result) *Test {
	t := &Test{Delta: after.Scores[score.CIDEr] - before.Scores[score.CIDEr], Verdict: TooFew}
	paired, err := score.Paired(before, after, score.Bootstrap{})
	if err != nil || paired.Images < leastToTell {
		return t
	}
	t.Interval = new(paired.Differences[score.CIDEr].Interval)
	if t.Interval.Low > 0 {
		t.Verdict = Better
	} else if t.Interval.High < 0 {
		t.Verdict = Worse
	}
	return t
}

func (c Comparison) summarize(rounds int) string {
	switch {
	case rounds < 2:
		return "No round has been trained yet."
	case c.Photos < leastToTell:
		return fmt.Sprintf("Too few to tell: %d of the approved photos are held out, and a test needs %d. One photo in five is held out.", c.Photos, leastToTell)
	}
	latest := c.Rounds[len(c.Rounds)-1]
	judge := func(t *Test, other Round) string {
		if t.Verdict == TooFew {
			return fmt.Sprintf("these are too few to tell it from %s", other.Label())
		}
		return fmt.Sprintf("it is %s than %s", t.Verdict, other.Label())
	}
	summary := fmt.Sprintf("Round %d was tried on %d held-out photos: %s", latest.Number, c.Photos, judge(latest.AgainstFirst, c.Rounds[0].Round))
	if latest.Number > 1 {
		summary += ", and " + judge(latest.AgainstPrevious, c.Rounds[latest.Number-1].Round)
	}
	return summary + "."
}

func (c Comparison) caveat() string {
	var favoured []string
	for _, s := range c.Rounds {
		if s.Unchanged > 0 {
			favoured = append(favoured, fmt.Sprintf("%d by %s", s.Unchanged, s.Label()))
		}
	}
	if favoured == nil {
		return "A caption that began as a draft leans toward the model that wrote it, even once it is corrected."
	}
	return fmt.Sprintf("A held-out caption that was approved unchanged favours the model that drafted it. Of these %d, that is %s.", c.Photos, strings.Join(favoured, " and "))
}

// Table has a heading, and a row for each round.
func (c Comparison) Table() [][]string {
	rows := [][]string{{"model", "CIDEr", "words to change", "against the first", "against the one before"}}
	for _, s := range c.Rounds {
		row := []string{s.Label(), fmt.Sprintf("%.2f", s.CIDEr), fmt.Sprintf("%.0f%%", 100*s.ToChange), "", ""}
		if s.Number > 0 {
			row[3] = s.AgainstFirst.String()
		}
		if s.Number > 1 {
			row[4] = s.AgainstPrevious.String()
		}
		rows = append(rows, row)
	}
	return rows
}
