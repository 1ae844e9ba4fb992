package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caplab/caplab/experiments"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/suggest"
)

const maxFileSize = 1 << 20

// Load reads a YAML file or a recipe by name, applies overrides of the form
// key=value, and validates the result. Relative paths in a file start at the
// project's root, and those in an override at the working folder.
func Load(name string, overrides ...string) (Experiment, error) {
	layers, err := readLayers(name, ".", nil)
	if err != nil {
		return Experiment{}, err
	}
	last, err := parseOverrides(overrides)
	if err != nil {
		return Experiment{}, err
	}
	e := Default()
	return e, e.apply(append(layers, last))
}

// Set applies overrides of the form key=value, such as "train.epochs=3", and
// validates the result. After an error e is as it was.
func (e *Experiment) Set(overrides ...string) error {
	layer, err := parseOverrides(overrides)
	if err != nil {
		return err
	}
	changed := *e
	if err := changed.apply([][]assignment{layer}); err != nil {
		return err
	}
	*e = changed
	return nil
}

// SetOnly is [Experiment.Set] for work that can honour only some settings. It refuses
// an override whose key matches none of the patterns, such as "search.*".
func (e *Experiment) SetOnly(patterns []string, overrides ...string) error {
	for _, override := range overrides {
		key, _, _ := strings.Cut(override, "=")
		if !slices.ContainsFunc(patterns, func(pattern string) bool { matched, _ := path.Match(pattern, strings.TrimSpace(key)); return matched }) {
			trial := *e // a misspelt key is better told of the nearest
			return cmp.Or(trial.Set(override), fmt.Errorf("%s would have no effect here, or would change a model that is already trained; only %s can be set", override, strings.Join(patterns, ", ")))
		}
	}
	return e.Set(overrides...)
}

// Recipes lists the names of the built-in experiments.
func Recipes() []string {
	names, _ := fs.Glob(experiments.Recipes, "*.yaml") // the pattern is well formed
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".yaml")
	}
	slices.Sort(names)
	return names
}

// An assignment is one setting, as a file or an override gave it.
type assignment struct {
	key    string
	value  *yaml.Node
	origin string // for messages: a file and line, or the override itself
	base   string // the folder from which a relative path starts
}

func parseOverrides(overrides []string) (layer []assignment, err error) {
	for _, override := range overrides {
		key, value, ok := strings.Cut(override, "=")
		if !ok {
			return nil, fmt.Errorf("%q should have the form key=value, such as train.epochs=3", override)
		}
		scalar := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.TrimSpace(value)}
		layer = append(layer, assignment{strings.TrimSpace(key), scalar, override, "."})
	}
	return layer, nil
}

// readLayers returns the assignments of name and of all that it extends, the
// oldest ancestor's first. children are the files that led here.
func readLayers(name, dir string, children []string) ([][]assignment, error) {
	path, content, err := find(name, dir)
	if err != nil {
		return nil, err
	}
	if slices.Contains(children, path) {
		return nil, fmt.Errorf("%s extends itself", path)
	}
	layer, err := parseFile(path, content)
	if err != nil {
		return nil, err
	}
	// A name is never inherited: without one, the file's own is used.
	stem := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.TrimSuffix(filepath.Base(name), filepath.Ext(name))}
	layer = slices.Insert(layer, 0, assignment{key: "name", value: stem, origin: path})

	i := slices.IndexFunc(layer, func(a assignment) bool { return a.key == "extends" })
	if i < 0 {
		return [][]assignment{layer}, nil
	}
	parent := layer[i]
	if parent.value.Kind != yaml.ScalarNode {
		return nil, fmt.Errorf("%s: extends takes one recipe or file", parent.origin)
	}
	layers, err := readLayers(parent.value.Value, filepath.Dir(path), append(children, path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", parent.origin, err)
	}
	return append(layers, slices.Delete(layer, i, i+1)), nil
}

// find takes a recipe's name to mean the recipe, and anything else a file.
func find(name, dir string) (path, content string, err error) {
	if recipe, err := experiments.Recipes.ReadFile(name + ".yaml"); err == nil {
		return "recipe " + name, string(recipe), nil
	}
	if path = name; !filepath.IsAbs(name) {
		path = filepath.Join(dir, name)
	}
	switch info, err := os.Stat(path); {
	case err != nil || info.IsDir():
		return "", "", fmt.Errorf("%q is neither a file nor a recipe; the nearest recipe is %s", name, suggest.Nearest(name, Recipes()))
	case info.Size() > maxFileSize:
		return "", "", fmt.Errorf("%s is over the limit of 1 MiB for an experiment", path)
	}
	content, err = fileio.ReadText(path)
	return path, content, err
}

func parseFile(path, content string) (layer []assignment, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(content))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && len(layer) == 0:
			return nil, fmt.Errorf("%s holds no settings", path)
		case errors.Is(err, io.EOF):
			return layer, nil
		case err != nil:
			return nil, explainSyntax(path, content, err)
		}
		switch top := document.Content[0]; {
		case top.Tag == "!!null":
		case top.Kind != yaml.MappingNode:
			return nil, fmt.Errorf("%s:%d: expected settings of the form key: value", path, top.Line)
		case len(layer) > 0:
			return nil, fmt.Errorf("%s:%d: a file holds one experiment, and a second begins here", path, top.Line)
		default:
			if layer, err = flatten(nil, path, fileio.ProjectRoot(), "", top); err != nil {
				return nil, err
			}
		}
	}
}

// unseen matches the usual causes of bad YAML that an editor does not show.
var unseen = regexp.MustCompile(`(?m)^ *[\t\x{a0}]|^[ \w.]+:\x{a0}`)

func explainSyntax(path, content string, err error) error {
	if at := unseen.FindStringIndex(content); at != nil {
		return fmt.Errorf("%s:%d: a tab or a no-break space stands where YAML needs plain spaces", path, 1+strings.Count(content[:at[0]], "\n"))
	}
	return fmt.Errorf("%s: %w", path, err)
}

// flatten appends a mapping's settings under dotted keys. Sections are one
// level deep, so aliases cannot make it run away.
func flatten(layer []assignment, path, base, prefix string, mapping *yaml.Node) (_ []assignment, err error) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		a := assignment{prefix + pair[0].Value, pair[1], fmt.Sprintf("%s:%d", path, pair[0].Line), base}
		if a.value.Kind == yaml.AliasNode {
			a.value = a.value.Alias
		}
		if a.value.Kind == yaml.MappingNode && prefix == "" {
			if layer, err = flatten(layer, path, base, a.key+".", a.value); err != nil {
				return nil, err
			}
			continue
		}
		if i := slices.IndexFunc(layer, func(other assignment) bool { return other.key == a.key }); i >= 0 {
			return nil, fmt.Errorf("%s: %s was already set at %s", a.origin, a.key, layer[i].origin)
		}
		if layer = append(layer, a); len(layer) > 1000 {
			return nil, fmt.Errorf("%s: more keys than there are settings", a.origin)
		}
	}
	return layer, nil
}
