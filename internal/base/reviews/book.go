package reviews

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/twins"
)

// A Book is the reviews of some logs, of which a later one overrules an earlier. It is safe for concurrent use.
type Book struct {
	logs []string

	mu sync.Mutex
	// size is that of the last log, when it was read.
	size  int64
	lines []Review
	// first and latest have each photo's positions in lines, by its hash, and named the latest by its path.
	first, latest, named map[string]int
	looks                twins.Index // of each photo's first line
	// was has the hash that a photo had when it was reviewed, by the one that it has now.
	was map[string]string
}

// Read opens the logs, which need not exist.
func Read(logs ...string) (*Book, error) {
	b := &Book{logs: logs, size: -1, was: map[string]string{}}
	return b, b.Refresh()
}

// Refresh reads what another process has appended to the last log.
func (b *Book) Refresh() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.refresh()
}

func (b *Book) refresh() error {
	size := b.sizeNow()
	if size == b.size {
		return nil
	}
	all := make([][]Review, len(b.logs))
	for i, log := range b.logs {
		var err error
		if all[i], err = fileio.ReadLog[Review](log); err != nil {
			return fmt.Errorf("%w; mend that line, or delete it", err)
		}
	}
	b.size, b.lines, b.looks = size, nil, twins.Index{}
	b.first, b.latest, b.named = map[string]int{}, map[string]int{}, map[string]int{}
	for i, log := range b.logs {
		b.add(log, all[i])
	}
	return nil
}

func (b *Book) sizeNow() int64 {
	if len(b.logs) > 0 {
		if info, err := os.Stat(b.logs[len(b.logs)-1]); err == nil {
			return info.Size()
		}
	}
	return 0
}

func (b *Book) add(log string, reviews []Review) {
	for _, r := range reviews {
		if _, known := b.first[r.SHA256]; !known {
			b.first[r.SHA256] = len(b.lines)
			b.looks.Add(len(b.lines), r.Look)
		}
		b.latest[r.SHA256], b.named[filepath.Join(filepath.Dir(log), r.Image)] = len(b.lines), len(b.lines)
		b.lines = append(b.lines, r)
	}
}

// Append adds what decide returns to the last log, and waits for the disk. No other process writes
// between the two. A line that does not say whether it is held out gets that from [Book.HeldOut].
func (b *Book) Append(ctx context.Context, decide func() ([]Review, error)) error {
	path := b.logs[len(b.logs)-1]
	log, err := fileio.OpenLog(ctx, path)
	if err != nil {
		return err
	}
	defer log.Close()
	if err := b.Refresh(); err != nil {
		return err
	}
	reviews, err := decide()
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for i, r := range reviews { // one at a time, as they may be each other's twins
		reviews[i].HeldOut = cmp.Or(r.HeldOut, new(b.heldOut(r.SHA256, r.Look)))
		b.add(path, reviews[i:i+1])
	}
	if err := fileio.Append(log, reviews...); err != nil {
		b.size = -1 // so that what was not written is forgotten
		return errors.Join(err, b.refresh())
	}
	b.size = b.sizeNow()
	return nil
}

// find returns a photo's position in first or latest.
func (b *Book) find(among map[string]int, hash string) (position int, found bool) {
	if position, found = among[hash]; !found {
		position, found = among[b.was[hash]]
	}
	return position, found
}

// Of returns the review that stands for a photo, whose Status is empty if there is none. The revision changes with each decision about it.
func (b *Book) Of(hash string) (r Review, revision int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	at, found := b.find(b.latest, hash)
	if !found {
		return r, 0
	} else if b.lines[at].Status != Withdrawn {
		r = b.lines[at]
	}
	return r, at + 1
}

// Standing returns each photo's last review, in the order of the log, but for those that were withdrawn.
func (b *Book) Standing() (standing []Review) {
	b.mu.Lock()
	defer b.mu.Unlock()
	replaced := map[string]bool{}
	for now, before := range b.was {
		_, replaced[before] = b.latest[now]
	}
	for i, r := range b.lines {
		if b.latest[r.SHA256] == i && r.Status != Withdrawn && !replaced[r.SHA256] {
			standing = append(standing, r)
		}
	}
	return standing
}

// HeldOut reports whether a photo is kept out of training. Its first review settles that
// for good, or else that of its earliest twin, or else its hash. look may be empty.
func (b *Book) HeldOut(hash, look string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.heldOut(hash, look)
}

func (b *Book) heldOut(hash, look string) bool {
	at, found := b.find(b.first, hash)
	if !found {
		alike := b.looks.Twins(look)
		if alike == nil {
			return drawn(hash)
		}
		at = slices.Min(alike)
	}
	return *cmp.Or(b.lines[at].HeldOut, new(drawn(b.lines[at].SHA256)))
}

// Twin returns the approved review of the nearest other photo that looks like this one, if there is any.
func (b *Book) Twin(hash, look string) (Review, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, at := range b.looks.Twins(look) {
		if r := b.lines[b.latest[b.lines[at].SHA256]]; r.Status == Approved && r.SHA256 != hash && r.SHA256 != b.was[hash] {
			return r, true
		}
	}
	return Review{}, false
}
