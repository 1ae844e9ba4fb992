package fetch

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"path/filepath"

	"github.com/gomlx/go-xla/pkg/installer"

	"github.com/caplab/caplab/internal/cache"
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
	return path, File(ctx, path, spec.locate, status)
}

func (spec WheelSpec) locate() (Source, error) {
	info, err := installer.GetPipInfo(spec.Package)
	if err != nil {
		return Source{}, err
	}
	return spec.among(info)
}

func (spec WheelSpec) among(info *installer.PipPackageInfo) (Source, error) {
	// A mirror may give a file's address relative to the package's own.
	page, err := url.Parse(info.Info.ProjectURL)
	if err != nil {
		return Source{}, err
	}
	for _, file := range info.Releases[spec.Version] {
		if file.Filename == spec.Filename {
			address, err := page.Parse(file.URL)
			return Source{URL: fmt.Sprint(address), SHA256: spec.SHA256}, err
		}
	}
	return Source{}, fmt.Errorf("version %s of %s does not list it", spec.Version, spec.Package)
}
