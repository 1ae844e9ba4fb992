package output

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/fileio"
)

// MarkPath returns an output's mark, a hidden file beside it that has its SHA-256. It lies
// there, and not in the cache, so that it goes with a folder that is moved,
// copied or shared. Each file has its own, so that writers need no lock.
func MarkPath(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".caplab")
}

// IsOwn reports whether the file at path is an output that has not been changed
// since. For a file that never was an output, it costs one failed system call.
func IsOwn(path string) bool {
	marked := readMark(path)
	if marked == nil || !isRegular(path) {
		return false
	}
	present, err := fileio.Digest(path)
	return err == nil && slices.Contains(marked, present)
}

func readMark(path string) (digests []string) {
	if !isRegular(MarkPath(path)) {
		return nil
	}
	content, _ := os.ReadFile(MarkPath(path)) // one that cannot be read vouches for nothing
	return strings.Fields(string(content))
}

func writeMark(path string, digests ...string) error {
	return fileio.Copy(MarkPath(path), strings.NewReader(strings.TrimSpace(strings.Join(digests, "\n"))+"\n"))
}

func isRegular(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// unmarkedPage is how pages began before outputs had marks. Those written since
// name their generator here, so an edited copy of one is not taken for these.
const unmarkedPage = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src '`

// recognisable reports whether a file without a mark shows by its content that it is an output.
func recognisable(path string) bool {
	if filepath.Ext(path) == ".parquet" {
		// The tables inside a run have checksums too, and neither of these columns.
		columns := fileio.SealedColumns(path)
		return slices.Contains(columns, "run") || slices.Contains(columns, "record")
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, len(unmarkedPage))
	if _, err := io.ReadFull(file, start); err != nil || string(start) != unmarkedPage {
		return false
	}
	rest, err := io.ReadAll(file)
	return err == nil && bytes.HasSuffix(rest, []byte("\n</body>\n</html>\n"))
}
