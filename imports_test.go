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
func dependencies(t *testing.T, flags ...string) map[string][]string {
	listing, err := exec.Command("go", slices.Concat([]string{"list", "-f", `{{.ImportPath}} {{join .Deps " "}}`}, flags, []string{"./..."})...).Output()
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

// layer returns the folder of internal that holds a package, or "".
func layer(name string) string {
	rest, found := strings.CutPrefix(name, "./internal/")
	if !found {
		return ""
	}
	folder, _, _ := strings.Cut(rest, "/")
	return folder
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
	order, light, all := rows(string(page)), rows(above), dependencies(t)
	for name := range all {
		if exported(name) || slices.Contains([]string{"app", "view", "run", "infer", "model"}, layer(name)) {
			require.Contains(t, order, name, "the page lacks a package")
		} else if layer(name) == "base" {
			require.Contains(t, string(page), "`"+filepath.Base(name)+"`", "the page lacks a package")
		}
	}
	for i, name := range order {
		require.Contains(t, all, name)
		for _, dependency := range all[name] {
			require.NotContains(t, order[i:], dependency, "%s imports a package below it", name)
			if slices.Contains(light, name) {
				require.NotRegexp(t, "gomlx/gomlx|go-xla/pkg/pjrt", dependency, name)
			}
		}
	}
}

func TestTheLayersHold(t *testing.T) {
	for name, links := range dependencies(t) {
		require.Contains(t, []string{"", "app", "view", "run", "infer", "model", "base", "testenv"}, layer(name), name)
		for _, link := range links {
			switch {
			case !strings.HasPrefix(link, "./") || layer(name) == "testenv":
			case layer(name) == "base":
				require.Equal(t, "base", layer(link), "%s links %s", name, link)
			case layer(name) == "model":
				require.NotContains(t, []string{"app", "view", "run", "infer", "testenv"}, layer(link), "%s links %s", name, link)
			case layer(name) == "infer":
				require.NotContains(t, []string{"app", "view", "run", "testenv"}, layer(link), "%s links %s", name, link)
			case layer(name) != "app" && strings.HasPrefix(name, "./"):
				require.NotContains(t, []string{"app", "testenv"}, layer(link), "%s links %s", name, link)
			}
		}
	}
}

func TestNothingButTheRegistryImportsAFamily(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{range .Imports}}{{$.ImportPath}} {{.}}{{"\n"}}{{end}}`, "./...").Output()
	require.NoError(t, err)
	const registry = module + "internal/model/family"
	families := 0
	for line := range strings.Lines(string(listing)) {
		if importer, imported, _ := strings.Cut(line, " "); strings.HasPrefix(imported, registry+"/") {
			require.Equal(t, registry, importer, "imports %s", imported)
			families++
		}
	}
	require.GreaterOrEqual(t, families, 2)
}

func TestOnlyTheCommandAndCellsTuneTheAllocator(t *testing.T) {
	const allocator = "./lib/allocator"
	for name, links := range dependencies(t) {
		if layer(name) != "testenv" {
			require.Equal(t, name+"/" == module, slices.Contains(links, allocator), name)
		}
	}
	require.Contains(t, dependencies(t, "-tags=caplab_allocator")["./lib/lab"], allocator)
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
