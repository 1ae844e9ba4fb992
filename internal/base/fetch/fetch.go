// Package fetch downloads files into the cache, once, and verifies them: as they
// arrive, and again whenever they have changed on disk.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/progress"
)

// A source says where a file is and what it must hash to.
type source struct {
	url     string
	hash    string // a SHA-256, or a git blob's id; empty where the publisher gives neither
	token   string
	timeout time.Duration // of the server's silence; zero for defaultTimeout
	// local is a copy on this machine, which is linked to in place of a download.
	local string
}

// ensure makes sure that the file at path has the pinned hash or, where that is
// empty, the one that it had when it was fetched. Only if it does not is locate
// asked for its source, so a warm cache needs no network.
func ensure(ctx context.Context, path, pinned string, locate func() (source, error), status io.Writer) error {
	sound := func() bool { return matches(ctx, path, cmp.Or(pinned, recordedHash(path))) }
	return cache.Ensure(ctx, path, status, sound, func(verified string) error {
		var from source
		if err := retry(ctx, status, func() (err error) { from, err = locate(); return err }); err != nil {
			return err
		}
		if from.local != "" {
			return errors.Join(linkOrCopy(from.local, verified), recordHash(path, from.hash))
		}
		part := path + ".part" // which outlasts a failure, for the next try to go on from
		err := retry(ctx, status, func() error { return from.download(ctx, part, filepath.Base(path), status) })
		if err == nil && from.hash == "" {
			from.hash, err = hashFile(part, false)
		}
		if err != nil {
			return err
		}
		return errors.Join(os.Rename(part, verified), recordHash(path, from.hash))
	})
}

func linkOrCopy(from, to string) error {
	if os.Symlink(from, to) == nil {
		return nil
	}
	file, err := os.Open(from) // some file systems have no links
	if err != nil {
		return err
	}
	defer file.Close()
	return fileio.Copy(to, file)
}

// byHand adds to a download's error how to do without the network.
func byHand(err error, what, cure string) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("cannot download %s (%w); try again, or put %s", what, err, cure)
}

// download completes the file at part. One with the wrong hash is deleted.
func (s source) download(ctx context.Context, part, name string, status io.Writer) error {
	var have int64
	if info, err := os.Stat(part); err == nil && s.hash != "" { // only a hash shows that two pieces belong together
		have = info.Size()
	}
	response, err := s.send(ctx, http.MethodGet, have, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	mode := os.O_CREATE | os.O_WRONLY | os.O_APPEND
	switch response.StatusCode {
	case http.StatusRequestedRangeNotSatisfiable: // nothing is left to send
		return s.verify(part, have > 0)
	case http.StatusOK:
		mode, have = mode|os.O_TRUNC, 0
	case http.StatusPartialContent:
	default:
		return refusal("the server", response)
	}
	file, err := os.OpenFile(part, mode, 0o644)
	if err != nil {
		return err
	}
	bar := progress.Bytes(status, "downloading "+name, response.ContentLength)
	defer bar.Close()
	written, err := io.Copy(io.MultiWriter(file, bar), response.Body)
	if broken, ok := errors.AsType[*transientError](err); ok {
		broken.reached = have + written
	}
	if err := cmp.Or(errors.Join(file.Sync(), file.Close()), err); err != nil {
		return err
	}
	return s.verify(part, have > 0)
}

// verify deletes a file that does not have the source's hash.
func (s source) verify(path string, resumed bool) error {
	if s.hash == "" {
		return nil
	}
	got, err := hashFile(path, isGitID(s.hash))
	if err != nil || got == s.hash {
		return err
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	err = fmt.Errorf("its hash is wrong: it is %s and should be %s", got, s.hash)
	if resumed { // the old part may have been at fault
		return &transientError{cause: err}
	}
	return err
}
