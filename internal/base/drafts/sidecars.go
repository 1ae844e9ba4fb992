package drafts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/imagename"
	"github.com/caplab/caplab/internal/base/output"
)

// sidecars writes each draft to a text file beside its image.
type sidecars struct {
	Tally
	force    bool
	ledger   *Ledger
	wanted   map[string]bool
	approved map[string]bool
	// failed counts the files that could not be written, and failure is why the first could not.
	failed  int
	failure error
}

func sidecarOf(image string) string { return imagename.Sidecars(image)[0] }

func openSidecars(images []string, approved map[string]bool, force bool) (*sidecars, error) {
	s := &sidecars{force: force, ledger: NewLedger(), wanted: map[string]bool{}, approved: approved}
	files, owners, writable := locator{}, map[string]string{}, map[string]bool{}
	for _, image := range images {
		text := sidecarOf(files.locate(image))
		other := owners[text]
		if other != "" && files.locate(other) == files.locate(image) {
			continue
		}
		if other = cmp.Or(other, s.earlierOwner(image)); other != "" {
			return nil, fmt.Errorf("%s and %s would both have their caption in %s; rename one, or write a table", other, image, sidecarOf(image))
		}
		owners[text] = image
		if !s.isOpen(image) {
			s.Kept = append(s.Kept, image)
			continue
		}
		if dir := filepath.Dir(text); !writable[dir] {
			if err := output.CheckFolder(sidecarOf(image)); err != nil {
				return nil, err
			}
			writable[dir] = true
		}
		s.wanted[image] = true
	}
	return s, s.ledger.Err()
}

// earlierOwner returns another image of the same stem for which the text file was written, or "".
func (s *sidecars) earlierOwner(image string) string {
	dir := filepath.Dir(absolute(image))
	e := s.ledger.folder(dir).latest[stemDigest(image)]
	if e == nil || e.Name == nameDigest(filepath.Base(image)) || !fileio.Exists(sidecarOf(image)) {
		return ""
	}
	for _, other := range imagefile.WithEveryExtension(imagename.WithoutExtension(image)) {
		if e.Name == nameDigest(filepath.Base(other)) && fileio.Exists(other) {
			return other
		}
	}
	return ""
}

// isOpen reports whether an image's text may be written. One that cannot be read may be a person's.
func (s *sidecars) isOpen(image string) bool {
	if _, err := output.CheckKind(sidecarOf(image), s.force); errors.Is(err, output.ErrInTheWay) {
		return false
	}
	texts, err := s.ledger.Sidecars(absolute(image))
	if err != nil {
		return s.force && s.ledger.folder(filepath.Dir(absolute(image))).latest[stemDigest(image)] == nil
	}
	return !slices.ContainsFunc(texts, func(text Sidecar) bool {
		if text.Delivered {
			return !s.approved[image]
		}
		return text.Author == Person && strings.TrimSpace(text.Content) != "" && (text.Edited || !s.force)
	})
}

func (s *sidecars) add(ctx context.Context, model string, drafts []Draft) {
	byFolder := map[string][]Draft{}
	for _, d := range drafts {
		if dir := filepath.Dir(absolute(d.Path)); s.wanted[d.Path] {
			byFolder[dir] = append(byFolder[dir], d)
			delete(s.wanted, d.Path)
		}
	}
	for dir, drafts := range byFolder {
		if err := s.record(ctx, dir, model, drafts); err != nil {
			s.failed, s.failure = s.failed+len(drafts), cmp.Or(s.failure, err)
			continue
		}
		for _, d := range drafts {
			if ctx.Err() == nil {
				s.write(d)
			}
		}
	}
}

func (s *sidecars) record(ctx context.Context, dir, model string, drafts []Draft) error {
	fresh := batch{Model: model}
	for _, d := range drafts {
		if e := newEntry(filepath.Base(d.Path), d.Caption, d); !s.ledger.folder(dir).latest[e.Stem].says(e, model) {
			fresh.Drafts = append(fresh.Drafts, e)
		}
	}
	if fresh.Drafts == nil {
		return nil
	}
	log, err := fileio.OpenLog(context.WithoutCancel(ctx), folderRecord(dir))
	if err != nil {
		return err
	}
	defer log.Close()
	return fileio.Append(log, fresh)
}

// write looks at the file again, since a person may have written it while the model worked.
func (s *sidecars) write(d Draft) {
	if !s.isOpen(d.Path) {
		s.Kept = append(s.Kept, d.Path)
		return
	}
	path, text := sidecarOf(d.Path), d.Caption+"\n"
	if present, err := fileio.ReadText(path); err != nil || present != text {
		if err := fileio.Copy(path, strings.NewReader(text)); err != nil {
			s.failed, s.failure = s.failed+1, cmp.Or(s.failure, err)
			return
		}
	}
	s.count(d)
}

func (s *sidecars) err() error {
	if s.failed > 1 {
		return fmt.Errorf("%d text files were not written; the first: %w", s.failed, s.failure)
	}
	return s.failure
}
