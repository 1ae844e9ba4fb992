package lab

import (
	"context"
	"encoding/json"
	"path/filepath"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/model/search"
)

// CaptionEach captions any number of image files, which must be usable, and calls
// done with each one's index and caption, in order, as the work goes on. Captions
// are kept in the cache, so a call that was interrupted goes on where it stopped.
// done must not call the captioner.
func (c *Captioner) CaptionEach(ctx context.Context, paths []string, done func(i int, caption string) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	entries, err := c.cacheEntries(ctx, paths)
	if err != nil {
		return err
	}
	captions, known := make([]string, len(paths)), make([]bool, len(paths))
	var missing []int
	for i, entry := range entries {
		captions[i], err = fileio.ReadJSON[string](entry) // one that is absent or damaged is made again
		if known[i] = err == nil; !known[i] {
			missing = append(missing, i)
		}
	}

	bar := progress.Count(c.features.status, "captioning", len(missing))
	defer bar.Close()
	for next := 0; ; {
		for ; next < len(paths) && known[next]; next++ {
			if err := done(next, captions[next]); err != nil {
				return err
			}
		}
		if len(missing) == 0 {
			return nil
		}
		chunk := missing[:c.chunkSize(len(missing))]
		found, err := c.captionChunk(ctx, paths, chunk, bar)
		if err != nil {
			return err
		}
		for n, i := range chunk {
			captions[i], known[i] = found[n], true
			text, _ := json.Marshal(found[n]) // any string can be encoded
			if err := cache.Put(entries[i], text); err != nil {
				return err
			}
		}
		missing = missing[len(chunk):]
	}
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

// cacheEntries returns where the cache keeps this captioner's caption of each image.
func (c *Captioner) cacheEntries(ctx context.Context, paths []string) ([]string, error) {
	key, err := cache.Key([]string{c.identity, c.features.prompt})
	if err != nil {
		return nil, err
	}
	dir, err := cache.Dir("captions", key[:24])
	if err != nil {
		return nil, err
	}
	entries, err := cache.Hashes(ctx, paths...)
	for i, hash := range entries {
		entries[i] = filepath.Join(dir, hash[:2], hash)
	}
	return entries, err
}
