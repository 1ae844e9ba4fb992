// Package notebooks holds the GoNB notebooks that teach caplab. caplab lab
// writes them to a project and opens them.
package notebooks
