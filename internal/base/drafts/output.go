package drafts

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/reviews"
)

// A Draft is what a model wrote about an image file.
type Draft struct {
	Path, Caption string
	// Content is the SHA-256 of the file.
	Content string
	// TrainedOn says that the model has learned from the image, or from a twin of it.
	TrainedOn bool
	// Approved says that it is no draft, but a copy of a person's caption.
	Approved bool
}

// Options say where drafts go.
type Options struct {
	// Table is a .csv, .json or .jsonl file, or empty for none.
	Table string
	// Sidecars asks for a text file beside each image.
	Sidecars bool
	// Force replaces a file that is no table, and text files that never were drafts. It discards no correction.
	Force bool
}

// A Tally counts what became of the images in one kind of output.
type Tally struct {
	// Written counts those that have this model's draft, and Kept lists those that have a person's caption.
	Written int
	Kept    []string
	// Approved counts those that got the caption of their review.
	Approved int
}

func (t *Tally) count(d Draft) {
	if d.Approved {
		t.Approved++
	} else {
		t.Written++
	}
}

// An Output adds drafts to a table, to text files or to both. What is there only grows. An
// image that has been reviewed gets its approved caption in place of a draft, or nothing if it is excluded.
type Output struct {
	// Wanted are the images that need a draft, in their order.
	Wanted []string
	// Warnings are about the table as it was found.
	Warnings []string

	// Excluded counts the images that a review leaves out.
	Excluded int

	approved []Draft // that are yet to be added
	table    *table
	sidecars *sidecars
}

// Open refuses, before any work is done, what could not be written.
func Open(ctx context.Context, images []string, options Options) (o *Output, err error) {
	o = &Output{}
	if options.Table == "" && !options.Sidecars {
		return o, nil
	}
	if images, err = o.applyReviews(ctx, images); err != nil {
		return nil, err
	}
	approved := map[string]bool{}
	for _, d := range o.approved {
		approved[d.Path] = true
	}
	if options.Table != "" {
		if o.table, o.Warnings, err = openTable(options.Table, images, approved, options.Force); err != nil {
			return nil, err
		}
	}
	if options.Sidecars {
		if o.sidecars, err = openSidecars(images, approved, options.Force); err != nil {
			return nil, err
		}
	}
	for _, image := range images {
		if !approved[image] && (o.table != nil && o.table.wanted[image] || o.sidecars != nil && o.sidecars.wanted[image]) {
			o.Wanted = append(o.Wanted, image)
		}
	}
	return o, nil
}

// applyReviews holds the approved captions for writing, and returns the images that are not excluded.
func (o *Output) applyReviews(ctx context.Context, images []string) (kept []string, err error) {
	book, err := reviews.Read(reviews.Above(images)...)
	if err != nil || book.Standing() == nil {
		return images, err
	}
	hashes, err := book.Identify(ctx, images)
	for i, hash := range hashes {
		r, _ := book.Of(hash)
		if r.Status == reviews.Excluded {
			o.Excluded++
			continue
		} else if r.Status == reviews.Approved {
			o.approved = append(o.approved, Draft{Path: images[i], Caption: r.Caption, Content: hash, Approved: true})
		}
		kept = append(kept, images[i])
	}
	return kept, err
}

// Add writes some of a model's drafts, or holds them until that is worth its time. A text
// file that cannot be written stops no other; [Output.Close] names it.
func (o *Output) Add(ctx context.Context, model string, drafts []Draft) error {
	drafts, o.approved = slices.Concat(o.approved, drafts), nil
	if o.table != nil {
		if err := o.table.add(ctx, model, drafts); err != nil {
			return err
		}
	}
	if o.sidecars != nil {
		o.sidecars.add(ctx, model, drafts)
	}
	return nil
}

// Close writes what is held, even if ctx has ended.
func (o *Output) Close(ctx context.Context) (table, sidecars Tally, err error) {
	if o.approved != nil {
		err = o.Add(context.WithoutCancel(ctx), unnamed, nil)
	}
	if o.table != nil {
		err = errors.Join(err, o.table.flush(context.WithoutCancel(ctx)))
		table = o.table.Tally
	}
	if o.sidecars != nil {
		sidecars, err = o.sidecars.Tally, errors.Join(err, o.sidecars.err())
	}
	return table, sidecars, err
}

// A locator gives each file one path, whatever links lead to its folder.
type locator map[string]string

func (l locator) locate(path string) string {
	dir, name := filepath.Split(absolute(path))
	if l[dir] == "" {
		target, _ := filepath.EvalSymlinks(dir) // one that is not there has no other path
		l[dir] = cmp.Or(target, dir)
	}
	return filepath.Join(l[dir], name)
}

// absolute returns path as it is if there is no working folder, which opening it then reports.
func absolute(path string) string {
	whole, _ := filepath.Abs(path)
	return cmp.Or(whole, path)
}
