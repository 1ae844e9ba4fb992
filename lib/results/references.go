package results

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/score"
)

// references are the data that predictions are matched to.
type references struct {
	*dataset.Dataset
	// splitOf has each image's split. One that caplab would draw is no part of the references, and counts as none.
	splitOf map[string]string
}

// readReferences reads a folder's images too if they are all that the metrics need.
func (j *Judge) readReferences(ctx context.Context, needsCaptions bool) (*references, error) {
	e := experiment.Default()
	if err := e.Set("data.drafts=" + j.Drafts); err != nil {
		return nil, err
	}
	e.Data.Dir, e.Data.ImageField, e.Data.CaptionField = j.Refs, j.RefsImageField, j.RefsCaptionField
	data, err := dataset.LoadReferences(ctx, e.Data)
	switch {
	case needsCaptions || fileio.IsFile(j.Refs):
	case err != nil:
		data, err = dataset.Folder(j.Refs)
	default:
		err = data.AddUncaptioned(j.Refs)
	}
	if err != nil {
		return nil, err
	}
	r := &references{Dataset: data, splitOf: map[string]string{}}
	for _, image := range data.Images {
		if !image.Drawn {
			r.splitOf[image.ID] = image.Split
		} else if !data.Drawn {
			r.splitOf[image.ID] = dataset.Train
		}
	}
	return r, nil
}

// warnings say what of the references is not used. r may be nil.
func (r *references) warnings() []string {
	if r == nil {
		return nil
	}
	all := slices.Clone(r.Warnings)
	if len(r.Skipped) > 0 {
		all = append(all, fmt.Sprintf("%d of the references were skipped, such as %s: %s", len(r.Skipped), r.Skipped[0].Where, r.Skipped[0].Why))
	}
	if len(r.Drafts) > 0 && len(dataset.UsedDrafts(r.Images)) == 0 {
		all = append(all, "drafts are not used as references: "+dataset.DescribeDrafts(r.Drafts))
	}
	return all
}

func (r *references) bySplit(items []score.Item) map[string][]score.Item {
	splits := map[string][]score.Item{}
	for _, item := range items {
		splits[r.splitOf[item.ID]] = append(splits[r.splitOf[item.ID]], item)
	}
	return splits
}

func (r *references) splitsOf(items []score.Item) []string {
	return slices.Sorted(maps.Keys(r.bySplit(items)))
}

// matched is predictions with their references.
type matched struct {
	*references
	items     []score.Item
	unmatched score.Unmatched
	// leftOut says which of them are not scored, and trainedOn has those that the model had learned from.
	leftOut   []string
	trainedOn []score.Item
}

func (r *references) match(predictions []score.Item) (m matched, err error) {
	m.references = r
	m.items, m.unmatched, err = r.pair(predictions)
	// Captions for a test split do not lack the training images.
	predicted := r.bySplit(m.items)
	m.unmatched.Missing = slices.DeleteFunc(m.unmatched.Missing, func(id string) bool { return predicted[r.splitOf[id]] == nil })
	if len(m.unmatched.Missing) == 0 {
		m.unmatched.Missing = nil
	}
	return m, err
}

// pair is [score.Match], which is done for each prompt apart where a picture is asked several.
func (r *references) pair(predictions []score.Item) (items []score.Item, unmatched score.Unmatched, err error) {
	all, aliases := dataset.Items(r.Images), r.Aliases()
	if !slices.ContainsFunc(r.Images, func(image dataset.Image) bool { return r.Picture(image) != image.ID }) {
		return score.Match(predictions, all, aliases...)
	}
	asked, answered := map[string][]int{}, map[string][]score.Item{}
	for i, image := range r.Images {
		asked[image.Prompt] = append(asked[image.Prompt], i)
	}
	for _, p := range predictions {
		answered[p.Prompt] = append(answered[p.Prompt], p)
	}
	found := map[string]bool{}
	for _, prompt := range slices.Sorted(maps.Keys(answered)) {
		var pictures []score.Item
		var theirAliases []score.Alias
		ids := map[string]string{}
		for _, i := range asked[prompt] {
			picture := all[i]
			picture.ID = r.Picture(r.Images[i])
			pictures, theirAliases, ids[picture.ID] = append(pictures, picture), append(theirAliases, aliases[i]), all[i].ID
		}
		some, u, err := score.Match(answered[prompt], pictures, theirAliases...)
		for i := 0; err != nil && u.Extra == nil && i < len(answered[prompt]); i++ {
			unmatched.Extra = append(unmatched.Extra, answered[prompt][i].ID)
		}
		for _, item := range some {
			item.ID = ids[item.ID]
			items, found[item.ID] = append(items, item), true
		}
		unmatched.Extra, unmatched.Duplicate = append(unmatched.Extra, u.Extra...), append(unmatched.Duplicate, u.Duplicate...)
		unmatched.Ambiguous = append(unmatched.Ambiguous, u.Ambiguous...)
	}
	if items == nil {
		return nil, unmatched, errors.New(`the references ask an image several things, and no prediction has both its image and its question, in a field called "prompt" or "question"`)
	}
	for _, item := range all {
		if !found[item.ID] {
			unmatched.Missing = append(unmatched.Missing, item.ID)
		}
	}
	return items, unmatched, nil
}

func (m matched) warnings() []string { return slices.Concat(m.unmatched.Warnings(), m.leftOut) }

func (m matched) evaluate(ctx context.Context, options score.Options) (Scored, error) {
	if options.Classes = m.Classes(); !m.Drawn {
		options.Training = dataset.Captions(m.Split(dataset.Train))
	}
	e, err := Evaluate(ctx, m.items, options)
	if err != nil {
		return Scored{}, err
	}
	e.Source.TrainedOn, e.Warnings = len(m.trainedOn), append(m.warnings(), e.Warnings...)
	return Scored{Evaluation: e, Unmatched: m.unmatched}, nil
}
