package fileio

import (
	"os"
	"path/filepath"
)

// Notebooks is the name of the project's folder of notebooks.
const Notebooks = "notebooks"

// ProjectRoot returns the nearest folder at or above the working one that has a
// go.mod. Without one it is the working folder, or the one that holds the folder of notebooks if it
// is inside that and has no runs of its own. A notebook and a command thus see the same runs.
func ProjectRoot() string {
	working, err := os.Getwd()
	if err != nil {
		return "."
	}
	for dir := working; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if Exists(filepath.Join(dir, "go.mod")) {
			return dir
		}
	}
	if filepath.Base(working) == Notebooks {
		return filepath.Dir(working)
	}
	for dir := working; dir != filepath.Dir(dir) && !IsDir(filepath.Join(working, "runs")); dir = filepath.Dir(dir) {
		// Many keep whole projects in a folder of that name, so it must be one that caplab has used.
		if filepath.Base(dir) == Notebooks && (IsDir(filepath.Join(dir, "..", "runs")) || Exists(filepath.Join(dir, "1-quick-start.ipynb"))) {
			return filepath.Dir(dir)
		}
	}
	return working
}
