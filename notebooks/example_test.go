package notebooks_test

import (
	"fmt"
	"io/fs"
	"os"

	"github.com/caplab/caplab/lib/cell"
	"github.com/caplab/caplab/notebooks"
)

func ExampleWrite() {
	dir := cell.Must(os.MkdirTemp("", "notebooks"))
	defer os.RemoveAll(dir)
	cell.Check(notebooks.Write(dir))
	fmt.Println(cell.Must(fs.Glob(os.DirFS(dir), "1-*")))
	// Output: [1-quick-start.ipynb]
}
