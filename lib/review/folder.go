package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/records"
	"github.com/caplab/caplab/lib/dataset"
)

// A photo is a file of the folder. All but its name and path is guarded by the review's lock.
type photo struct {
	name, path string
	// lot puts the photos in a random order, which is that of drafting.
	lot uint32
	// hash is empty until the file has been read, and look and fault until it has been decoded.
	hash, look, fault string
	// own is a person's caption in the folder's other files.
	own string
	// prompt is the first that the folder's tables ask about it, or "" for the model's own.
	prompt  string
	draft   *draft
	heldOut bool
	skipped int // when, by the review's count
}

// Scan finds the photos that were added, renamed or changed since the folder was opened, and reads each one's hash.
func (r *Review) Scan(ctx context.Context) error {
	r.scanning.Lock()
	defer r.scanning.Unlock()
	if _, err := r.list(ctx); err != nil {
		return err
	}
	return r.identifyAll(ctx)
}

// list sets the photos, and returns all of the folder's files.
func (r *Review) list(ctx context.Context) (files []string, err error) {
	if files, err = imagefile.Walk(r.dir); err != nil && (!errors.Is(err, fs.ErrPermission) || files == nil) {
		return nil, err
	}
	var photos []*photo
	for _, file := range files {
		if path := filepath.Join(r.dir, file); imagefile.Is(path) || imagefile.Unread(path) != nil {
			photos = append(photos, &photo{name: strings.ToValidUTF8(file, "\uFFFD"), path: path, lot: crc32.ChecksumIEEE([]byte(file)) * 0x9e3779b1})
		}
	}
	if photos == nil {
		return nil, fmt.Errorf("%s holds no images", r.dir)
	}
	slices.SortFunc(photos, func(a, b *photo) int { return cmp.Compare(a.name, b.name) })
	own, err := r.ownCaptions(ctx)
	if err != nil {
		return nil, err
	}
	prompts, err := dataset.Prompts(ctx, r.settings.Reading())
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, p := range photos {
		if known := r.named(p.name); known != nil && known.path == p.path {
			photos[i] = known
		}
		prompt := cmp.Or(cmp.Or(prompts[p.path]...), dataset.Unfilled(r.settings.Reading().PromptField))
		if prompt != photos[i].prompt {
			photos[i].prompt, photos[i].draft = prompt, nil
		}
		photos[i].own = cmp.Or(own[[2]string{p.path, prompt}], own[[2]string{p.path, ""}])
	}
	r.photos = photos
	return files, nil
}

// ownCaptions returns the first caption that a person gave each image outside the reviews, by its path and prompt.
func (r *Review) ownCaptions(ctx context.Context) (map[[2]string]string, error) {
	settings := r.settings.Reading()
	settings.Drafts = ""
	data, err := dataset.LoadWithoutReviews(ctx, settings)
	if errors.Is(err, records.ErrNoCaptions) || errors.Is(err, dataset.ErrOnlyDrafts) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	own := map[[2]string]string{}
	if people, _ := data.Authors(); people > 0 {
		for _, image := range data.Images {
			own[[2]string{image.Path, image.Prompt}] = image.Captions[0]
		}
	}
	return own, nil
}

// named returns a photo, or nil. It needs the lock.
func (r *Review) named(name string) *photo {
	if i, found := slices.BinarySearchFunc(r.photos, name, func(p *photo, name string) int { return cmp.Compare(p.name, name) }); found {
		return r.photos[i]
	}
	return nil
}

// identifyAll starts with the photos that reviews name, so that the counts are soon right.
func (r *Review) identifyAll(ctx context.Context) error {
	r.mu.Lock()
	all := r.photos
	r.mu.Unlock()
	var named, others []*photo
	for _, p := range all {
		if r.book.Names(p.path) {
			named = append(named, p)
		} else {
			others = append(others, p)
		}
	}
	return cmp.Or(r.book.Refresh(), r.identify(ctx, named), r.identify(ctx, others))
}

func (r *Review) identify(ctx context.Context, photos []*photo) error {
	r.mu.Lock()
	photos = slices.DeleteFunc(slices.Clone(photos), func(p *photo) bool { // a RAW file is large, and is never captioned
		if err := imagefile.Unread(p.path); err != nil {
			p.fault = err.Error()
			return true
		}
		return false
	})
	r.mu.Unlock()
	hashes, err := r.book.Identify(ctx, pathsOf(photos))
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, p := range photos {
		if p.hash != hashes[i] {
			p.hash, p.look, p.fault, p.draft = hashes[i], "", "", nil
		}
		if p.hash == "" {
			p.fault = "the file cannot be read"
		}
	}
	return nil
}

// inspect decodes the photos that it has not, to find their faults and their twins.
func (r *Review) inspect(ctx context.Context, photos []*photo) error {
	r.mu.Lock()
	photos = slices.DeleteFunc(slices.Clone(photos), func(p *photo) bool { return p.look+p.fault != "" })
	r.mu.Unlock()
	if len(photos) == 0 {
		return nil
	} else if err := r.identify(ctx, photos); err != nil {
		return err
	}
	looks, faults, err := imagefile.Inspect(ctx, pathsOf(photos), func() {})
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range photos {
		if p.look, p.fault = looks[p.path], cmp.Or(faults[p.path], p.fault); p.fault == "" {
			p.heldOut = r.book.HeldOut(p.hash, p.look)
		}
	}
	return nil
}

func pathsOf(photos []*photo) []string {
	paths := make([]string, len(photos))
	for i, p := range photos {
		paths[i] = p.path
	}
	return paths
}
