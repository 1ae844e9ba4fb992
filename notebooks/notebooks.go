package notebooks

import (
	"embed"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/caplab/caplab/internal/base/fileio"
)

//go:embed *.ipynb
var files embed.FS

// Write puts in dir each notebook that is not there. It never replaces one.
func Write(dir string) error {
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if _, err := os.Lstat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return fileio.Write(filepath.Join(dir, name), func(w io.Writer) error {
			content, err := files.ReadFile(name)
			if err == nil {
				_, err = w.Write(content)
			}
			return err
		})
	})
}
