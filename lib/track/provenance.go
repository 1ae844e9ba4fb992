package track

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/secret"
)

// newAttempt describes this process. What is long goes in files of its own, so
// that run.json stays quick to list and a run can be shared without them.
func newAttempt(runDir string, number int, device string) (Attempt, error) {
	attempt := Attempt{
		Started: time.Now().UTC(), Command: secret.MaskCommand(os.Args), Device: device,
		Go: runtime.Version() + " " + runtime.GOOS + "/" + runtime.GOARCH,
	}
	store := func(kind, content string) (string, error) {
		if content == "" {
			return "", nil
		}
		name := fmt.Sprintf("provenance/%d-%s", number, kind)
		return name, fileio.Copy(filepath.Join(runDir, name), strings.NewReader(content))
	}
	var diff string
	if attempt.Commit = strings.TrimSpace(git("rev-parse", "--verify", "--quiet", "HEAD")); attempt.Commit != "" {
		diff, attempt.DiffCut = uncommitted()
	}
	var diffErr, modulesErr error
	attempt.Diff, diffErr = store("uncommitted.diff", secret.MaskAddresses(diff))
	attempt.Modules, modulesErr = store("modules.txt", modules())
	return attempt, cmp.Or(diffErr, modulesErr)
}

// git returns what a command prints, up to a byte past maxDiff. That is nothing
// outside a repository, or without git.
func git(args ...string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, "git", args...)
	pipe, err := command.StdoutPipe()
	if err != nil || command.Start() != nil {
		return ""
	}
	printed, _ := io.ReadAll(io.LimitReader(pipe, maxDiff+1))
	cancel() // it may have more to print
	_ = command.Wait()
	return string(printed)
}

// modules lists the program's modules as "go list -m all" does. The build's
// settings are left out, since some of them are environment variables.
func modules() string {
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	var list strings.Builder
	for _, module := range append([]*debug.Module{&build.Main}, build.Deps...) {
		list.WriteString(module.Path + " " + module.Version)
		if module.Replace != nil {
			list.WriteString(" => " + module.Replace.Path + " " + module.Replace.Version)
		}
		list.WriteString("\n")
	}
	return list.String()
}
