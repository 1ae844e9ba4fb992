package drafts

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
)

// A Draft is what a model wrote about an image file.
type Draft struct {
	Path, Caption string
	// Content is the SHA-256 of the file.
	Content string
	// TrainedOn says that the model has learned from the image, or from a twin of it.
	TrainedOn bool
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
}

// An Output adds drafts to a table, to text files or to both. What is there only grows.
type Output struct {
	// Wanted are the images that need a draft, in their order.
	Wanted []string
	// Warnings are about the table as it was found.
	Warnings []string

	table    *table
	sidecars *sidecars
}

// Open refuses, before any work is done, what could not be written.
func Open(images []string, options Options) (o *Output, err error) {
	o = &Output{}
	if options.Table != "" {
		if o.table, o.Warnings, err = openTable(options.Table, images, options.Force); err != nil {
			return nil, err
		}
	}
	if options.Sidecars {
		if o.sidecars, err = openSidecars(images, options.Force); err != nil {
			return nil, err
		}
	}
	for _, image := range images {
		if o.table != nil && o.table.wanted[image] || o.sidecars != nil && o.sidecars.wanted[image] {
			o.Wanted = append(o.Wanted, image)
		}
	}
	return o, nil
}

// Add writes some of a model's drafts, or holds them until that is worth its time. A text
// file that cannot be written stops no other; [Output.Close] names it.
func (o *Output) Add(ctx context.Context, model string, drafts []Draft) error {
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
	if o.table != nil {
		err = o.table.flush(context.WithoutCancel(ctx))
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
