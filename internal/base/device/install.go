package device

import (
	"archive/zip"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gomlx/go-xla/pkg/installer"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fetch"
)

// A plugin is one build of XLA that caplab can install.
type plugin struct {
	name    string // its folder in the cache
	library string // the file to open, inside that folder
	unpack  func(ctx context.Context, dir string, status io.Writer) error
}

var plugins = map[string]plugin{
	"cpu linux/amd64":  linuxCPU("x86_64", "55837b6b7b47daa717f2d9a5a03563ea0ceaa338d06a81a1e2d3f060d960decc"),
	"cpu linux/arm64":  linuxCPU("aarch64", "8f613be6e891858f40d64f9799319502fff42689661944fc18a6ffd8210b30c9"),
	"cpu darwin/arm64": {name: "cpu-v0.98.0-darwin-arm64", library: "plugin.so", unpack: unpackMac},
	"cuda linux/amd64": cudaPlugin(false),
	"cuda linux/arm64": cudaPlugin(true),
}

func linuxCPU(processor, sha256 string) plugin {
	return plugin{
		name:    "cpu-0.0.1-" + processor,
		library: "xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so",
		unpack: wheels(fetch.WheelSpec{
			Package: "xla-cpu-pjrt", Version: "0.0.1",
			Filename: "xla_cpu_pjrt-0.0.1-py3-none-manylinux_2_27_" + processor + ".whl",
			SHA256:   sha256,
		}),
	}
}

func (p plugin) dir() (string, error) {
	root, err := cache.Root()
	return filepath.Join(root, "plugins", p.name), err
}

func (p plugin) install(ctx context.Context, status io.Writer) error {
	dir, err := p.dir()
	if err != nil {
		return err
	}
	return cache.Ensure(ctx, dir, status, func() bool { return p.intact(ctx, dir) }, func(partial string) error {
		if status != nil {
			fmt.Fprintf(status, "installing the XLA plugin in %s\n", dir)
		}
		if err := p.unpack(ctx, partial, status); err != nil {
			return err
		}
		return writeManifest(ctx, partial)
	})
}

func wheels(specs ...fetch.WheelSpec) func(context.Context, string, io.Writer) error {
	return func(ctx context.Context, dir string, status io.Writer) error {
		for _, spec := range specs {
			path, err := fetch.Wheel(ctx, spec, status)
			if err != nil {
				return err
			}
			if err := unzip(path, dir); err != nil {
				return fmt.Errorf("cannot unpack %s: %w", path, err)
			}
		}
		return nil
	}
}

func unzip(path, dir string) error {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return err
	}
	defer archive.Close()
	return os.CopyFS(dir, archive)
}

// unpackMac installs GoMLX's build, since OpenXLA publishes no wheel for macOS.
func unpackMac(ctx context.Context, dir string, status io.Writer) error {
	path, err := fetch.Release(ctx, installer.BinaryCPUReleasesRepo, "v0.98.0", "pjrt_cpu_darwin_arm64.tar.gz", status)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	files, err := installer.Untar(path, dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		named, _ := filepath.Match("pjrt_c_api_cpu_*plugin.*", filepath.Base(file)) // the pattern is well formed
		if info, err := os.Lstat(file); named && err == nil && info.Mode().IsRegular() {
			return os.Rename(file, filepath.Join(dir, "plugin.so"))
		}
	}
	return fmt.Errorf("%s holds no plugin", path)
}
