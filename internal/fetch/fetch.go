// Package fetch downloads files into the cache, once, and verifies them.
package fetch

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/caplab/caplab/internal/cache"
	"github.com/caplab/caplab/internal/disk"
	"github.com/caplab/caplab/internal/progress"
)

// A source says where a file is and what it must hash to.
type source struct {
	url   string
	hash  string // a SHA-256, or a git blob's id; empty where the publisher gives neither
	token string
}

// errMismatch is why a file that arrived whole is refused.
var errMismatch = errors.New("its hash is wrong")

// ensure makes sure that path exists. Only if it does not is locate asked for its
// source, so a warm cache needs no network.
func ensure(ctx context.Context, path string, locate func() (source, error), status io.Writer) error {
	return cache.Once(ctx, path, func(verified string) error {
		from, err := locate()
		if err != nil {
			return err
		}
		part := path + ".part" // which outlasts a failure, for the next try to go on from
		resumed := disk.Exists(part)
		err = from.download(ctx, part, filepath.Base(path), status)
		if errors.Is(err, errMismatch) && resumed { // the old part may have been at fault
			err = from.download(ctx, part, filepath.Base(path), status)
		}
		if err != nil {
			return err
		}
		return os.Rename(part, verified)
	})
}

// byHand adds to a download's error how to do without the network.
func byHand(err error, what, cure string) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("cannot download %s (%w); try again, or put %s", what, err, cure)
}

// download completes the file at part. One with the wrong hash is deleted.
func (s source) download(ctx context.Context, part, name string, status io.Writer) (err error) {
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
		return s.verify(part)
	case http.StatusOK:
		mode |= os.O_TRUNC
	case http.StatusPartialContent:
	default:
		return fmt.Errorf("the server answered %s", response.Status)
	}
	file, err := os.OpenFile(part, mode, 0o644)
	if err != nil {
		return err
	}
	bar := progress.Bytes(status, "downloading "+name, response.ContentLength)
	defer bar.Close()
	_, err = io.Copy(io.MultiWriter(file, bar), response.Body)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return s.verify(part)
}

// verify deletes a file that does not have the source's hash.
func (s source) verify(path string) error {
	if s.hash == "" {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	hash := sha256.New()
	if len(s.hash) == 2*sha1.Size {
		hash = sha1.New()
		fmt.Fprintf(hash, "blob %d\x00", info.Size())
	}
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != s.hash {
		if err := os.Remove(path); err != nil {
			return err
		}
		return fmt.Errorf("%w: it is %s and should be %s", errMismatch, got, s.hash)
	}
	return nil
}

// transport is the default one, which honours the environment's proxies, with a
// limit on how long a server may stay silent.
var transport = func() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.ResponseHeaderTimeout = 2 * time.Minute
	return t
}()

// send asks for the source from an offset on. It follows redirects until one
// satisfies stop, which may be nil.
func (s source) send(ctx context.Context, method string, offset int64, stop func(*http.Response) bool) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url, http.NoBody)
	if err != nil {
		return nil, err
	}
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	client := http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		// net/http would still send the token to a subdomain, to another port, or without TLS.
		if next.URL.Scheme != request.URL.Scheme || next.URL.Host != request.URL.Host {
			next.Header.Del("Authorization")
		}
		if len(via) >= 10 || stop != nil && stop(next.Response) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	return client.Do(request)
}
