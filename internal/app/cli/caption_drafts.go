package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/caplab/caplab/internal/base/drafts"
	"github.com/caplab/caplab/internal/base/texttable"
	"github.com/caplab/caplab/lib/lab"
)

// closeDrafts says what was written to out, or prints the captions if that has no file. What was
// captioned before err, which may be an interrupt, is written all the same.
func (a *app) closeDrafts(ctx context.Context, out *drafts.Output, options drafts.Options, all []captioned, err error) error {
	table, sidecars, closeErr := out.Close(ctx)
	var lines []string
	if options.Table != "" {
		lines = append(lines, tally(table, "captions to "+options.Table, "rows"))
	}
	if options.Sidecars {
		lines = append(lines, tally(sidecars, "text files beside their images", "text files"))
	}
	if out.Excluded > 0 {
		lines = append(lines, fmt.Sprintf("left out %d photos that are excluded in reviews.jsonl\n", out.Excluded))
	}
	if closeErr != nil || err != nil && !errors.Is(err, lab.ErrLeftOut) {
		fmt.Fprint(a.lab.Status, strings.Join(lines, ""))
		return errors.Join(err, closeErr)
	}
	return errors.Join(err, emit(a, all, func() error {
		if lines == nil {
			return a.table(captionRows(all))
		}
		_, err := io.WriteString(a.out, texttable.PlainLines(strings.Join(lines, "")))
		return err
	}))
}

func tally(t drafts.Tally, written, kept string) string {
	line := fmt.Sprintf("wrote %d %s, as drafts\n", t.Written, written)
	if t.Approved > 0 {
		line += fmt.Sprintf("wrote %d more as they are approved in reviews.jsonl\n", t.Approved)
	}
	if len(t.Kept) > 0 {
		line += fmt.Sprintf("kept %d %s that a person wrote or approved, such as that of %s\n", len(t.Kept), kept, t.Kept[0])
	}
	return line
}
