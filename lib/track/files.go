package track

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/caplab/caplab/internal/base/fileio"
)

const filesDir = "files"

// WriteFile keeps content with the run, in place of any file of that name. The
// name may have folders, as in "plots/residuals.png".
func (w *Writer) WriteFile(name string, content io.Reader) error {
	local, err := filepath.Localize(name)
	if err != nil || name == "." {
		return fmt.Errorf("file name %q must be a path inside the run, such as plots/loss.png", name)
	}
	return fileio.Copy(filepath.Join(w.dir, filesDir, local), content)
}

// Files returns what [Writer.WriteFile] kept.
func (r *Run) Files() fs.FS { return os.DirFS(filepath.Join(r.Dir, filesDir)) }
