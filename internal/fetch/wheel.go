package fetch

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"path/filepath"

	"github.com/gomlx/go-xla/pkg/installer"

	"github.com/caplab/caplab/internal/cache"
	"github.com/caplab/caplab/internal/disk"
)

// A WheelSpec pins one file of a Python package. A wheel is a zip archive, so
// using what is inside takes no Python.
type WheelSpec struct {
	Package, Version, Filename, SHA256 string
}

// Wheel returns the path of the wheel in the cache, downloading it if need be.
func Wheel(ctx context.Context, spec WheelSpec, status io.Writer) (string, error) {
	dir, err := cache.Dir("downloads")
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, spec.Filename)
	if !disk.Exists(path) {
		return path, byHand(ensure(ctx, path, spec.locate, status), "the Python package "+spec.Package+" "+spec.Version, spec.Filename+" in "+dir)
	}
	hashes, err := cache.Hashes(ctx, path) // it may have been put there by hand
	if err == nil && hashes[0] != spec.SHA256 {
		err = fmt.Errorf("%s has the SHA-256 %s, and should have %s; delete or replace it", path, hashes[0], spec.SHA256)
	}
	return path, err
}

func (spec WheelSpec) locate() (source, error) {
	info, err := installer.GetPipInfo(spec.Package)
	if err != nil {
		return source{}, err
	}
	return spec.among(info)
}

func (spec WheelSpec) among(info *installer.PipPackageInfo) (source, error) {
	// A mirror may give a file's address relative to the package's own.
	page, err := url.Parse(info.Info.ProjectURL)
	if err != nil {
		return source{}, err
	}
	for _, file := range info.Releases[spec.Version] {
		if file.Filename == spec.Filename {
			address, err := page.Parse(file.URL)
			return source{url: fmt.Sprint(address), hash: spec.SHA256}, err
		}
	}
	return source{}, fmt.Errorf("version %s of %s does not list it", spec.Version, spec.Package)
}
