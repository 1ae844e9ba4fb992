package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/caplab/caplab/internal/cache"
)

var githubAPI = "https://api.github.com"

// Release returns the path of a GitHub release's file in the cache, downloading
// it if need be and checking it against the SHA-256 that GitHub lists.
func Release(ctx context.Context, repository, tag, name string, status io.Writer) (string, error) {
	dir, err := cache.Dir("downloads", tag)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	return path, File(ctx, path, func() (Source, error) {
		return locateAsset(ctx, githubAPI+"/repos/"+repository+"/releases/tags/"+tag, name)
	}, status)
}

func locateAsset(ctx context.Context, releaseURL, name string) (Source, error) {
	response, err := send(ctx, http.DefaultClient, http.MethodGet, Source{URL: releaseURL})
	if err != nil {
		return Source{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return Source{}, fmt.Errorf("GitHub answered %s", response.Status)
	}
	var release struct {
		Assets []struct {
			Name   string `json:"name"`
			URL    string `json:"browser_download_url"`
			Digest string `json:"digest"`
		} `json:"assets"`
	}
	if err := json.NewDecoder(response.Body).Decode(&release); err != nil {
		return Source{}, err
	}
	for _, asset := range release.Assets {
		if sum, ok := strings.CutPrefix(asset.Digest, "sha256:"); ok && asset.Name == name {
			return Source{URL: asset.URL, SHA256: sum}, nil
		}
	}
	return Source{}, errors.New("the release does not list it with a SHA-256")
}
