package fileio

import (
	"os"
	"path/filepath"
)

// Notebooks is the name of the project's folder of notebooks.
const Notebooks = "notebooks"

// ProjectRoot returns the nearest folder at or above the working one that has a
// go.mod. Without one it is the working folder, or its parent if that is the
// folder of notebooks. A notebook and a command thus see the same runs.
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
	return working
}
