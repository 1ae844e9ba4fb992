package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/caplab/caplab/internal/base/cache"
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
	err = ensure(ctx, path, "", func() (source, error) {
		return locateAsset(ctx, githubAPI+"/repos/"+repository+"/releases/tags/"+tag, name)
	}, status)
	return path, byHand(err, name+" of "+repository+" "+tag, "the file at "+path)
}

func locateAsset(ctx context.Context, releaseURL, name string) (source, error) {
	response, err := source{url: releaseURL}.send(ctx, http.MethodGet, 0, nil)
	if err != nil {
		return source{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return source{}, refusal("GitHub", response)
	}
	var release struct {
		Assets []struct {
			Name   string `json:"name"`
			URL    string `json:"browser_download_url"`
			Digest string `json:"digest"`
		} `json:"assets"`
	}
	if err := json.NewDecoder(response.Body).Decode(&release); err != nil {
		return source{}, err
	}
	for _, asset := range release.Assets {
		if sum, ok := strings.CutPrefix(asset.Digest, "sha256:"); ok && asset.Name == name {
			return source{url: asset.URL, hash: sum}, nil
		}
	}
	return source{}, errors.New("the release does not list it with a SHA-256")
}
