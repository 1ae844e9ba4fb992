// Package jupyter gets a machine with Go and Python to JupyterLab with a Go
// kernel. All that it installs goes in the cache.
package jupyter

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
)

// kernelName is how notebooks ask for the kernel.
const kernelName = "caplab"

// A tool is a program, by its package and the module that holds it.
type tool struct{ path, module, version string }

// tools are the kernel and the programs that it calls, for imports and completion.
var tools = []tool{
	{"github.com/janpfeifer/gonb", "github.com/janpfeifer/gonb", "v0.11.3"},
	{"golang.org/x/tools/cmd/goimports", "golang.org/x/tools", "v0.47.0"},
	{"golang.org/x/tools/gopls", "golang.org/x/tools/gopls", "v0.23.0"},
}

// A Kernel is the content of a kernel.json.
type Kernel struct {
	Argv          []string          `json:"argv"`
	DisplayName   string            `json:"display_name"`
	Language      string            `json:"language"`
	InterruptMode string            `json:"interrupt_mode"`
	Env           map[string]string `json:"env"`
}

// NewKernel builds GoNB, and returns a kernel whose cells import caplab from
// the module in source.
func NewKernel(ctx context.Context, source string, status io.Writer) (*Kernel, error) {
	if strings.Contains(source, ",") {
		return nil, fmt.Errorf("GoNB cannot use %s, as its path has a comma", source)
	}
	goPath, err := exec.LookPath("go")
	if err != nil {
		return nil, errors.New("notebooks need Go, and there is none on PATH")
	}
	var dirs []string
	for _, tool := range tools {
		dir, err := tool.build(ctx, status)
		if err != nil {
			return nil, err
		}
		dirs = append(dirs, dir)
	}
	if _, err := run(ctx, source, nil, "go", "mod", "download"); err != nil {
		return nil, err
	}
	k := &Kernel{
		// GoNB logs a stack trace as each of its sockets closes, so only what is fatal reaches the terminal.
		Argv:        []string{filepath.Join(dirs[0], "gonb"), "--kernel", "{connection_file}", "--go_work=" + source, "--logtostderr=false", "--stderrthreshold=FATAL", "--log_file=" + os.DevNull},
		DisplayName: "Go (caplab)", Language: "go", InterruptMode: "message",
		Env: map[string]string{
			// GoNB runs go get before each cell, which with a proxy would move past the
			// pinned versions. What it finds instead was verified as it was downloaded.
			"GOPROXY": "off", "GOSUMDB": "off",
			// Linking is most of a cell's time, and is quicker without symbols.
			"GOFLAGS": "-ldflags=-s -tags=caplab_allocator",
		},
	}
	k.Setenv("PATH", strings.Join(append(dirs[1:], filepath.Dir(goPath)), string(os.PathListSeparator)))
	k.Env["PATH"] += string(os.PathListSeparator) + "${PATH}"
	return k, nil
}

// Setenv gives cells a variable, unless the value is empty.
func (k *Kernel) Setenv(name, value string) {
	if value != "" {
		k.Env[name] = strings.ReplaceAll(value, "$", "$$") // Jupyter expands variables
	}
}

// Save writes the kernel under one of Jupyter's data folders, and returns its own folder.
func (k *Kernel) Save(dataDir string) (string, error) {
	dir := filepath.Join(dataDir, "kernels", kernelName)
	return dir, fileio.WriteJSON(filepath.Join(dir, "kernel.json"), k)
}

// UserDataDir is where every Jupyter of this user, and VS Code, looks for kernels.
func UserDataDir() (string, error) {
	if dir := os.Getenv("JUPYTER_DATA_DIR"); dir != "" {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Jupyter"), err
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "jupyter"), err
}

// build returns the folder that holds the tool. Each is built for the Go at
// hand, since it has to parse that Go's standard library.
func (t tool) build(ctx context.Context, status io.Writer) (string, error) {
	dir, err := cache.Dir("jupyter", runtime.Version())
	if err != nil {
		return "", err
	}
	name := filepath.Base(t.path)
	dir = filepath.Join(dir, name+"-"+t.version)
	return dir, cache.Once(ctx, dir, func(partial string) error {
		fmt.Fprintf(status, "building %s %s, once\n", name, t.version)
		// go install would also ask for the module's latest version, which a mirror may not list.
		if err := cache.Put(filepath.Join(partial, "go.mod"), fmt.Appendf(nil, "module tool\n\nrequire %s %s\n", t.module, t.version)); err != nil {
			return err
		}
		_, err := run(ctx, partial, []string{"GOWORK=off"}, "go", "build", "-mod=mod", "-buildvcs=false", "-o", name, t.path)
		return err
	})
}

// run returns a command's output, or an error with the end of its complaint.
func run(ctx context.Context, dir string, env []string, name string, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, name, args...)
	var complaint bytes.Buffer
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), env...), &complaint
	output, err := command.Output()
	if err != nil && ctx.Err() == nil {
		lines := strings.Split(strings.TrimSpace(complaint.String()), "\n")
		return output, fmt.Errorf("%s %s failed (%w): %s", filepath.Base(name), strings.Join(args, " "), err, strings.Join(lines[max(0, len(lines)-3):], " "))
	}
	return output, ctx.Err()
}
