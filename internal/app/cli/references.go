package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
)

// fieldNames settle which fields of a file are read, where several could be.
type fieldNames struct{ image, caption, refsImage, refsCaption string }

func (f *fieldNames) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.image, "image-field", "", "the `field` of the predictions that names the image")
	flags.StringVar(&f.caption, "caption-field", "", "the `field` of the predictions that holds the caption")
	flags.StringVar(&f.refsImage, "refs-image-field", "", "the `field` of the references that names the image")
	flags.StringVar(&f.refsCaption, "refs-caption-field", "", "the `fields` of the references that hold the captions")
}

// scoreFile scores a file of predictions against --refs.
func (j *judge) scoreFile(ctx context.Context, path string, options score.Options) (scored, error) {
	if j.refs == "" {
		return scored{}, fmt.Errorf("%s needs references to be scored against; pass --refs DIR_OR_FILE", path)
	}
	predictions, err := score.ReadPredictions(path, j.fields.image, j.fields.caption)
	if err != nil {
		return scored{}, err
	}
	s, err := j.againstReferences(ctx, predictions, options)
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return s, err
}

// readReferences reads --refs, once.
func (j *judge) readReferences(ctx context.Context, options score.Options) (err error) {
	if j.references != nil {
		return nil
	}
	j.references, err = dataset.References(ctx, j.refs, j.fields.refsImage, j.fields.refsCaption)
	if err != nil && !options.NeedsReferences() && !fileio.IsFile(j.refs) {
		j.references, err = dataset.Folder(j.refs)
	}
	if err != nil {
		return err
	}
	j.warn(j.references.Warnings...)
	if skipped := j.references.Skipped; len(skipped) > 0 {
		j.warn(fmt.Sprintf("%d of the references were skipped, such as %s: %s", len(skipped), skipped[0].Where, skipped[0].Why))
	}
	return nil
}

func (j *judge) againstReferences(ctx context.Context, predictions []score.Item, options score.Options) (s scored, err error) {
	if err := j.readReferences(ctx, options); err != nil {
		return s, err
	}
	items, unmatched, err := score.Match(predictions, dataset.Items(j.references.Images), j.references.Aliases()...)
	if err != nil {
		return s, err
	}
	unmatched.Missing = j.missingFromSplit(items, unmatched.Missing)
	if !j.references.Drawn {
		options.Training = dataset.Captions(j.references.Split(dataset.Train))
	}
	options.Classes, options.Images = j.references.Classes(), j.references.Files()
	if s.Evaluation, err = results.Evaluate(ctx, items, options); err != nil {
		return s, err
	}
	s.Unmatched, s.Warnings = unmatched, append(unmatched.Warnings(), s.Warnings...)
	return s, nil
}

// missingFromSplit keeps the missing images that are in a split with some
// prediction: captions for a test split do not lack the training images.
func (j *judge) missingFromSplit(matched []score.Item, missing []string) (kept []string) {
	if j.references.Drawn {
		return missing
	}
	splitOf, predicted := map[string]string{}, map[string]bool{}
	for _, image := range j.references.Images {
		splitOf[image.ID] = image.Split
	}
	for _, item := range matched {
		predicted[splitOf[item.ID]] = true
	}
	for _, id := range missing {
		if predicted[splitOf[id]] {
			kept = append(kept, id)
		}
	}
	return kept
}
