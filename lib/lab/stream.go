package lab

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/drafts"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/model/search"
)

// CaptionEach captions any number of image files, which must be usable, and calls
// done with each one's index and caption, in order, as the work goes on. Captions
// are kept in the cache, so a call that was interrupted goes on where it stopped.
// done must not call the captioner.
func (c *Captioner) CaptionEach(ctx context.Context, paths []string, done func(i int, caption string) error) error {
	next := 0
	return c.Stream(ctx, paths, func(batch []Draft) error {
		for _, d := range batch {
			if err := done(next, d.Caption); err != nil {
				return err
			}
			next++
		}
		return nil
	})
}

// A Draft is what a model wrote about an image file.
type Draft = drafts.Draft

type cachedCaption struct{ Image, Caption string }

// Stream is [Captioner.CaptionEach] a batch at a time.
func (c *Captioner) Stream(ctx context.Context, paths []string, done func([]Draft) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	all, err := c.describe(ctx, paths)
	if err != nil {
		return err
	}
	key, err := cache.Key([]string{c.identity, c.features.prompt})
	if err != nil {
		return err
	}
	dir, err := cache.Dir("captions")
	if err != nil {
		return err
	}
	file, known := filepath.Join(dir, key[:24]+".jsonl"), map[string]string{}
	cached, _ := fileio.ReadLog[cachedCaption](file) // what is damaged is made again
	for _, one := range cached {
		known[one.Image] = one.Caption
	}
	var missing []int
	for i, d := range all {
		var found bool
		if all[i].Caption, found = known[d.Content]; !found {
			missing = append(missing, i)
		}
	}

	bar := progress.Count(c.features.status, "captioning", len(missing))
	defer bar.Close()
	for next := 0; ; {
		ready := append(missing, len(all))[0]
		if ready > next {
			if err := done(all[next:ready]); err != nil {
				return err
			}
		}
		if next = ready; len(missing) == 0 {
			return nil
		}
		chunk := missing[:c.chunkSize(len(missing))]
		found, err := c.captionChunk(ctx, paths, chunk, bar)
		if err != nil {
			return err
		}
		cached = cached[:0]
		for n, i := range chunk {
			all[i].Caption, cached = found[n], append(cached, cachedCaption{all[i].Content, found[n]})
		}
		log, err := fileio.OpenLog(context.WithoutCancel(ctx), file)
		if err != nil {
			return err
		}
		if err := errors.Join(fileio.Append(log, cached...), log.Close()); err != nil {
			return err
		}
		missing = missing[len(chunk):]
	}
}

// describe returns all but the caption of each image's draft.
func (c *Captioner) describe(ctx context.Context, paths []string) ([]Draft, error) {
	hashes, err := cache.Hashes(ctx, paths...)
	if err != nil {
		return nil, err
	}
	looks, _, err := imagefile.Inspect(ctx, paths, func() {})
	if err != nil {
		return nil, err
	}
	trainedOn, err := c.trainedOn()
	all := make([]Draft, len(paths))
	for i, path := range paths {
		all[i] = Draft{Path: path, Content: hashes[i], TrainedOn: trainedOn(manifestRow{Content: hashes[i], Look: looks[path]})}
	}
	return all, err
}

// chunkSize is whole batches of the search. The last chunk takes the rest with it, which alone would compile again.
func (c *Captioner) chunkSize(left int) int {
	size := 480
	if c.model.net.Large {
		size = search.LargeBatch
	}
	if left < 2*size {
		return left
	}
	return size
}

// captionChunk moves the bar as each image is encoded, which is most of the work.
func (c *Captioner) captionChunk(ctx context.Context, paths []string, chunk []int, bar *progress.Bar) ([]string, error) {
	features, files := c.features, make([]string, len(chunk))
	for n, i := range chunk {
		files[n] = paths[i]
	}
	part := bar.Part(len(chunk))
	defer part.Finish()
	features.status = part
	rows, err := features.files(ctx, files)
	if err != nil {
		return nil, err
	}
	return c.model.caption(ctx, c.searcher, rows, nil)
}
