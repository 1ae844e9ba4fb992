package results

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/base/drafts"
	"github.com/caplab/caplab/internal/base/records"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/score"
)

// matchFile reads a file of predictions, and matches them to the judge's references.
func (j *Judge) matchFile(ctx context.Context, path string) (m matched, options score.Options, err error) {
	if j.Refs == "" {
		return m, options, fmt.Errorf("%s needs references to be scored against; %s", path, advice.For("pass --refs DIR_OR_FILE", "set Refs"))
	}
	rows, fields, err := records.ReadPredictions(path, j.ImageField, j.CaptionField)
	if err != nil {
		return m, options, err
	}
	author, err := drafts.NewLedger().Table(path, fields, slices.All(rows))
	if err != nil {
		return m, options, err
	}
	if options, err = j.options(ctx, nil); err != nil {
		return m, options, err
	}
	// Each is matched with its position for a caption, which leads back to its row.
	numbered := make([]score.Item, len(rows))
	for i, row := range rows {
		numbered[i] = score.Item{ID: row.Image, Caption: strconv.Itoa(i), AnnotationID: row.ID, Prompt: row.Prompt}
	}
	if m, err = j.references.match(numbered); err != nil {
		return m, options, fmt.Errorf("%s: %w", path, err)
	}
	verdicts := make([]drafts.Verdict, len(m.items))
	for i, item := range m.items {
		at, _ := strconv.Atoi(item.Caption)
		row := rows[at]
		m.items[i].Caption, verdicts[i] = row.Captions[0], author.Of(row, row.Captions[0])
		verdicts[i].TrainedOn = verdicts[i].TrainedOn || row.JSON("trained_on") == "true"
	}
	// A file that caplab wrote drafts to may also have people's rows, unless all of it has been replaced since.
	isOwn := slices.ContainsFunc(rows, func(row records.Row) bool { return author.Of(row, row.Captions[0]).Author == drafts.Model })
	if isOwn || author.Recorded() && j.references.isRead(path, fields) {
		m.leaveOutUnfair(verdicts, j.Split)
	}
	if len(m.items) == 0 {
		return m, options, fmt.Errorf("%s has nothing to score: %s", path, strings.Join(m.leftOut, "; "))
	}
	return m, options, nil
}

// isRead reports whether some fields of a file are among the references.
func (r *references) isRead(path string, fields records.Fields) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(r.Sources(), func(source dataset.Source) bool {
		other, err := os.Stat(source.Path)
		return err == nil && os.SameFile(info, other) && slices.Equal(source.Fields.Captions, fields.Captions)
	})
}

// leaveOutUnfair drops the captions that are their own references, and those of images that the
// model was trained on. Asking for the train split by name keeps the latter.
func (m *matched) leaveOutUnfair(verdicts []drafts.Verdict, split string) {
	var own, seen, unseen []score.Item
	edited := 0
	for i, item := range m.items {
		v := verdicts[i]
		if v.Author == drafts.Person && slices.Contains(item.References, strings.Join(strings.Fields(item.Caption), " ")) {
			own = append(own, item)
			continue
		}
		if v.TrainedOn {
			seen = append(seen, item)
		} else {
			unseen = append(unseen, item)
		}
		if v.Author == drafts.Person {
			edited++
		}
	}
	switch {
	case split != dataset.Train:
		m.items, m.trainedOn = unseen, seen
	case m.Drawn && seen != nil: // the model's own training split is the only one that there is
		m.items = seen
	default:
		m.items = slices.Concat(seen, unseen)
	}
	if own != nil {
		m.leftOut = append(m.leftOut, fmt.Sprintf("%d rows are people's captions and their own references, and are left out; one is %s", len(own), own[0].ID))
	}
	if m.trainedOn != nil {
		m.leftOut = append(m.leftOut, fmt.Sprintf("%d images are left out, since the model was trained on them; one is %s, and %s scores them",
			len(seen), seen[0].ID, advice.For("--split train", "the split train")))
	}
	if edited > 0 {
		m.leftOut = append(m.leftOut, fmt.Sprintf("%d of the captions are not as the model wrote them", edited))
	}
}
