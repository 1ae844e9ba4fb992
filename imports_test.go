package main

import (
	"go/doc"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/caplab/caplab/"

// dependencies returns all that each of the module's packages links.
func dependencies(t *testing.T) map[string][]string {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...").Output()
	require.NoError(t, err)
	all := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(listing), module, "./")) {
		fields := strings.Fields(line)
		all[fields[0]] = fields[1:]
	}
	return all
}

func exported(name string) bool {
	return strings.HasPrefix(name, "./") && !strings.Contains(name, "/internal/")
}

func TestImportsFollowTheArchitecturePage(t *testing.T) {
	page, err := os.ReadFile("docs/architecture.md")
	require.NoError(t, err)
	rows := func(text string) (names []string) {
		for _, row := range regexp.MustCompile("(?m)^\\| `([a-z/]+)` \\|").FindAllStringSubmatch(text, -1) {
			names = append(names, "./"+row[1])
		}
		return names
	}
	above, _, found := strings.Cut(string(page), "**These link GoMLX")
	require.True(t, found)
	layers, light, all := rows(string(page)), rows(above), dependencies(t)
	for name := range all {
		if exported(name) {
			require.Contains(t, layers, name, "the page lacks a package")
		}
	}
	for i, name := range layers {
		require.Contains(t, all, name)
		for _, dependency := range all[name] {
			require.NotContains(t, layers[i:], dependency, "%s imports a package below it", name)
			if slices.Contains(light, name) {
				require.NotRegexp(t, "gomlx/gomlx|go-xla/pkg/pjrt", dependency, name)
			}
		}
	}
}

func TestEveryExportedPackageHasADocAndAnExampleThatRuns(t *testing.T) {
	for dir := range dependencies(t) {
		if !exported(dir) {
			continue
		}
		require.FileExists(t, filepath.Join(dir, "doc.go"))
		tests, err := filepath.Glob(filepath.Join(dir, "*_test.go"))
		require.NoError(t, err)
		var examples []*doc.Example
		for _, path := range tests {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
			require.NoError(t, err)
			examples = append(examples, doc.Examples(file)...)
		}
		require.True(t, slices.ContainsFunc(examples, func(e *doc.Example) bool { return e.Output != "" }), dir)
	}
}
