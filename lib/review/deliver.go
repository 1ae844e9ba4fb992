package review

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/drafts"
	"github.com/caplab/caplab/internal/base/output"
	"github.com/caplab/caplab/internal/base/reviews"
	"github.com/caplab/caplab/internal/base/texttable"
)

// A Delivery says which captions go where.
type Delivery struct {
	// Table is a .csv or .jsonl file, or empty for none.
	Table string
	// Sidecars asks for a text file beside each photo. One that a person wrote or edited is kept.
	Sidecars bool
	// All adds the drafts that have been written, and to a table every other photo, with its status.
	All bool
	// Force lets the table replace a file that caplab did not write.
	Force bool
}

// A Tally counts what was delivered.
type Tally struct {
	Rows     int `json:"rows"`
	Sidecars int `json:"sidecars"`
	// Kept counts the photos that had a person's text file, which was left as it is.
	Kept int `json:"kept"`
}

// Deliver writes the captions. It changes no photo, and none of the user's own caption files.
func (r *Review) Deliver(ctx context.Context, d Delivery) (tally Tally, err error) {
	if err := r.Scan(ctx); err != nil {
		return tally, err
	}
	if d.Table != "" {
		path, err := filepath.Abs(d.Table)
		if err != nil {
			return tally, err
		} else if filepath.Base(path) == reviews.File {
			return tally, fmt.Errorf("%s is the name of the log of reviews; choose another", d.Table)
		}
		err = output.Write(ctx, d.Table, d.Force, func(w io.Writer) (err error) {
			tally.Rows, err = r.WriteTable(w, path, d.All)
			return err
		})
		if err != nil {
			return Tally{}, err
		}
	}
	if d.Sidecars {
		err = r.writeSidecars(ctx, d.All, &tally)
	}
	return tally, err
}

// delivered returns the approved photos, or all.
func (r *Review) delivered(all bool) []Photo {
	filter := Filter{Status: Approved}
	if all {
		filter.Status = ""
	}
	photos, _ := r.Photos(filter)
	return photos
}

// CheckTable refuses a name whose extension is that of no table that [Review.WriteTable] writes.
func CheckTable(path string) error {
	if !slices.Contains([]string{".csv", ".jsonl"}, strings.ToLower(filepath.Ext(path))) {
		return fmt.Errorf("%s should end in .csv or .jsonl", path)
	}
	return nil
}

// WriteTable writes what a table at an absolute path would hold, and counts its rows. Each has an image, which is named from that table's folder, its caption and its status.
func (r *Review) WriteTable(w io.Writer, path string, all bool) (int, error) {
	if err := CheckTable(path); err != nil {
		return 0, err
	}
	rows := [][]string{{"image", "caption", "status"}}
	for _, p := range r.delivered(all) {
		name, err := filepath.Rel(filepath.Dir(path), p.Path)
		if err != nil {
			return 0, err
		}
		rows = append(rows, []string{filepath.ToSlash(name), p.Caption, string(p.Status)})
	}
	if strings.EqualFold(filepath.Ext(path), ".csv") {
		return len(rows) - 1, texttable.CSV(w, rows)
	}
	lines := json.NewEncoder(w)
	lines.SetEscapeHTML(false)
	for _, row := range rows[1:] {
		if err := lines.Encode(struct {
			Image   string `json:"image"`
			Caption string `json:"caption"`
			Status  string `json:"status"`
		}{row[0], row[1], row[2]}); err != nil {
			return 0, err
		}
	}
	return len(rows) - 1, nil
}

// writeSidecars records each text as a draft or as approved, so that a later delivery may replace it and no draft passes for a person's.
func (r *Review) writeSidecars(ctx context.Context, all bool, tally *Tally) error {
	var paths []string
	byModel := map[string][]drafts.Draft{}
	for _, p := range r.delivered(all) {
		if p.Status != Approved && p.Status != Draft || p.Caption == "" {
			continue
		}
		d := drafts.Draft{Path: p.Path, Caption: p.Caption, Content: p.Hash, Approved: p.Own}
		if paths = append(paths, p.Path); p.Status == Draft || p.Own {
			byModel[p.Model] = append(byModel[p.Model], d)
		}
	}
	out, err := drafts.Open(ctx, paths, drafts.Options{Sidecars: true})
	if err != nil {
		return err
	}
	for model, batch := range byModel {
		err = errors.Join(err, out.Add(ctx, model, batch))
	}
	_, written, closeErr := out.Close(ctx)
	tally.Sidecars, tally.Kept = written.Written+written.Approved, len(written.Kept)
	return errors.Join(err, closeErr)
}
