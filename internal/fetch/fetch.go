// Package fetch downloads files into the cache, once, and verifies them.
package fetch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"

	"github.com/caplab/caplab/internal/cache"
	"github.com/caplab/caplab/internal/progress"
)

// A Source says where a file is and what it must hash to.
type Source struct {
	URL    string
	SHA256 string // empty where the publisher gives none
	token  string
}

// File makes sure that path exists. Only if it does not is locate asked for its
// source, so a warm cache needs no network.
func File(ctx context.Context, path string, locate func() (Source, error), status io.Writer) error {
	name := filepath.Base(path)
	err := cache.Build(ctx, path, func(w io.Writer) error {
		source, err := locate()
		if err != nil {
			return err
		}
		return download(ctx, w, source, name, status)
	})
	if err != nil && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("cannot download %s (%w); try again, or put the file at %s", name, err, path)
	}
	return err
}

func download(ctx context.Context, w io.Writer, source Source, name string, status io.Writer) error {
	response, err := send(ctx, http.DefaultClient, http.MethodGet, source)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered %s", response.Status)
	}
	bar := progress.Bytes(status, "downloading "+name, response.ContentLength)
	defer bar.Close()
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(w, hash, bar), response.Body); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); source.SHA256 != "" && got != source.SHA256 {
		return fmt.Errorf("its SHA-256 is %s and should be %s", got, source.SHA256)
	}
	return nil
}

// send relies on net/http to drop the token when a redirect leaves the domain.
func send(ctx context.Context, client *http.Client, method string, source Source) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, source.URL, http.NoBody)
	if err != nil {
		return nil, err
	}
	if source.token != "" {
		request.Header.Set("Authorization", "Bearer "+source.token)
	}
	return client.Do(request)
}
