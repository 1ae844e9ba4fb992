// Package project finds the folder that holds the user's data and runs.
package project

import (
	"os"
	"path/filepath"

	"github.com/caplab/caplab/internal/disk"
)

// Notebooks is the name of the project's folder of notebooks.
const Notebooks = "notebooks"

// Root returns the nearest folder at or above the working one that has a
// go.mod. Without one it is the working folder, or its parent if that is the
// folder of notebooks. A notebook and a command thus see the same runs.
func Root() string {
	working, err := os.Getwd()
	if err != nil {
		return "."
	}
	for dir := working; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if disk.Exists(filepath.Join(dir, "go.mod")) {
			return dir
		}
	}
	if filepath.Base(working) == Notebooks {
		return filepath.Dir(working)
	}
	return working
}
