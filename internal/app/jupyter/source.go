package jupyter

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"

	"golang.org/x/mod/modfile"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
)

const module = "github.com/caplab/caplab"

// Source returns the folder of caplab's code, for cells to import. That is the
// given checkout, or else the one that holds the working folder, or else a
// download of this program's own version.
func Source(ctx context.Context, checkout string, status io.Writer) (string, error) {
	switch {
	case checkout != "" && !isCheckout(checkout):
		return "", fmt.Errorf("%s is not a checkout of caplab; give the folder that holds its go.mod", checkout)
	case checkout != "":
		return filepath.Abs(checkout)
	case isCheckout(fileio.ProjectRoot()):
		return fileio.ProjectRoot(), nil
	}
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		version = info.Main.Version
	}
	dir, err := cache.Dir("jupyter", "source")
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, version)
	return dir, cache.Once(ctx, dir, func(partial string) error {
		fmt.Fprintf(status, "fetching caplab %s, for the notebooks to import\n", version)
		output, _ := run(ctx, filepath.Dir(dir), nil, "go", "mod", "download", "-json", module+"@"+version) // its JSON has the verdict
		var download struct{ Dir string }
		if json.Unmarshal(output, &download) != nil || download.Dir == "" {
			return cmp.Or(ctx.Err(), fmt.Errorf("notebooks need caplab's source, and go cannot fetch %s@%s; name a clone of it with --checkout", module, version))
		}
		return os.CopyFS(partial, os.DirFS(download.Dir)) // a workspace may not lie in the module cache
	})
}

func isCheckout(dir string) bool {
	content, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	return err == nil && modfile.ModulePath(content) == module
}
