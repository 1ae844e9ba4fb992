// Package library has the Go of docs/library.md at 7b27983, and the names that its text shows. They must compile as they are.
package library

import (
	"context"
	"fmt"
	"image"
	"io"

	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

func captioning(ctx context.Context, upload io.Reader) []any {
	e, err := experiment.Load("flickr8k", "data.dir=photos")
	run, err := lab.Lab{}.Train(ctx, e)
	captioner, err := lab.Lab{}.Captioner(ctx, run, lab.Options{})
	defer captioner.Close()
	caption, err := captioner.CaptionReader(ctx, upload)
	return []any{caption, err, lab.ErrLeftOut, lab.Options{Prompt: ""}, lab.Lab.Embed, lab.Lab.Encode, lab.Lab.Trial, lab.Lab.Misfits, lab.Lab.Import, results.List, results.Pick}
}

var _ interface {
	Ask(prompt string) error
	Caption(context.Context, ...image.Image) ([]string, error)
	CaptionFiles(context.Context, ...string) ([]string, error)
	CaptionBytes(context.Context, ...[]byte) ([]string, error)
	CaptionEach(context.Context, []string, func(int, string) error) error
	Attend(context.Context, image.Image) (string, []lab.Gaze, error)
} = new(lab.Captioner)

var _ func(context.Context, string, lab.Options) (*lab.Captioner, error) = lab.Lab{}.Pretrained

func scoring(ctx context.Context) []any {
	items := []score.Item{
		{ID: "1", Caption: "a dog runs", References: []string{"A dog is running.", "A brown dog runs."}},
		{ID: "2", Caption: "two cows", References: []string{"Two cows in a field."}},
	}
	result, err := score.Score(ctx, items, score.Options{})
	fmt.Println(result.Scores[score.CIDEr], result.Intervals(score.Bootstrap{})[score.CIDEr], result.Signature)
	return []any{err, score.Paired, score.FindMistakes, results.ExportContext, results.ReadExport, track.WriteTable[struct{}], track.ConfigOf[struct{}]}
}
