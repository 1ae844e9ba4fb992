package fetch

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"time"

	"github.com/gomlx/go-xla/pkg/installer"

	"github.com/caplab/caplab/internal/base/cache"
)

var pipInfo = installer.GetPipInfo

// A WheelSpec pins one file of a Python package. A wheel is a zip archive, so
// using what is inside takes no Python.
type WheelSpec struct {
	Package, Version, Filename, SHA256 string
}

// Wheel returns the path of the wheel in the cache, downloading it if it is missing or damaged.
func Wheel(ctx context.Context, spec WheelSpec, status io.Writer) (string, error) {
	dir, err := cache.Dir("downloads")
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, spec.Filename)
	err = ensure(ctx, path, spec.SHA256, func() (source, error) { return spec.locate(ctx) }, status)
	return path, byHand(err, "the Python package "+spec.Package+" "+spec.Version, spec.Filename+" in "+dir)
}

func (spec WheelSpec) locate(ctx context.Context) (source, error) {
	type answer struct {
		info *installer.PipPackageInfo
		err  error
	}
	answered := make(chan answer, 1)
	go func() { // go-xla's request has no context and no time limit
		info, err := pipInfo(spec.Package)
		answered <- answer{info, err}
	}()
	select {
	case <-ctx.Done():
		return source{}, ctx.Err()
	case <-time.After(defaultTimeout):
		return source{}, silence(defaultTimeout)
	case a := <-answered:
		if a.err != nil {
			return source{}, a.err
		}
		return spec.among(a.info)
	}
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
