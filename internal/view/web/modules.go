package web

import (
	"bytes"
	"compress/gzip"
	"embed"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"sync"
)

var (
	//go:embed loader.js
	loader string
	//go:embed core views page review echarts/echarts.min.js
	sources embed.FS
	// packed holds each module by its path, as gzipping ECharts for every view would be slow.
	packed sync.Map
)

// A module is an ES module as loader.js takes it. Its key has a checksum of its
// source, in which imports are keys too, so two builds of caplab can share a notebook.
type module struct {
	Key     string   `json:"key"`
	Imports []string `json:"imports,omitempty"`
	Gzip    []byte   `json:"gzip"`
	paths   []string // of Imports
}

// A bundle is some modules, its entries, with all that they import. Each comes after its imports.
type bundle struct {
	Modules []module `json:"modules"`
	Entries []string `json:"entries"`
}

// bundleJSON returns the bundle of the modules at these paths.
func bundleJSON(entries ...string) []byte {
	var b bundle
	for _, entry := range entries {
		b.Entries = append(b.Entries, b.add(entry))
	}
	encoded, _ := json.Marshal(b) // strings and bytes always encode
	return encoded
}

func (b *bundle) add(file string) (key string) {
	m := pack(file)
	if !slices.ContainsFunc(b.Modules, func(other module) bool { return other.Key == m.Key }) {
		for _, imported := range m.paths {
			b.add(imported)
		}
		b.Modules = append(b.Modules, m)
	}
	return m.Key
}

var importStatement = regexp.MustCompile(`\n(import [^"]*)"([^"]+)"`)

func pack(file string) (m module) {
	if cached, ok := packed.Load(file); ok {
		return cached.(module)
	}
	source := importStatement.ReplaceAllStringFunc("\n"+moduleSource(file), func(statement string) string {
		parts := importStatement.FindStringSubmatch(statement)
		imported := path.Join(path.Dir(file), parts[2])
		key := pack(imported).Key
		m.paths, m.Imports = append(m.paths, imported), append(m.Imports, key)
		return fmt.Sprintf("\n%s%q", parts[1], key)
	})
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	// The comment names the file in stack traces. Nothing here can fail, as it all goes to memory.
	_, _ = fmt.Fprintf(writer, "%s\n//# sourceURL=caplab/%s", source[1:], file)
	_ = writer.Close()
	m.Key, m.Gzip = fmt.Sprintf("%s@%08x", file, crc32.ChecksumIEEE(zipped.Bytes())), zipped.Bytes()
	packed.Store(file, m)
	return m
}

func moduleSource(file string) string {
	switch file {
	case "core/assets.js":
		sheets, _ := fs.Glob(sources, "*/*.css") // the pattern is sound
		var css string
		for _, sheet := range sheets {
			css += embedded(sheet)
		}
		values, _ := json.Marshal([]any{css, Palette}) // strings always encode
		return fmt.Sprintf("export const [style, palette] = %s;", values)
	case "echarts/echarts.min.js":
		// Without these two names, it would hand itself to the require.js of an exported notebook.
		return "const exports = {}, module = { exports };\n" + embedded(file) + "\nexport default exports;"
	}
	return embedded(file)
}

func embedded(file string) string {
	content, err := sources.ReadFile(file)
	if err != nil {
		panic(err) // only our own constants and imports name files
	}
	return string(content)
}
