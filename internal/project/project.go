// Package project finds the folder that holds the user's data and runs.
package project

import (
	"os"
	"path/filepath"
)

// Root returns the nearest folder at or above the working one that has a
// go.mod, or else the working folder. A notebook in a subfolder and a command
// at the top thus see the same runs.
func Root() string {
	working, err := os.Getwd()
	if err != nil {
		return "."
	}
	for dir := working; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return working
}
