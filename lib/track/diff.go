package track

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/secret"
)

const maxDiff = 1 << 20

var (
	// Notebooks hold their cells' outputs, and shell scripts often set tokens, so neither is here.
	sourceFile        = regexp.MustCompile(`(^|/)go\.(mod|sum|work)$|\.(go|py|c|cc|cpp|cu|h|hpp|s|rs|proto)$`)
	privateFile       = regexp.MustCompile(`(?i)(^|/)\.|secret|credential|password`)
	experimentSection = regexp.MustCompile(`(?m)^(extends|encoder|decoder|train|sweep):`)
	// settingsFile matches a name, or a patch by its first line.
	settingsFile = regexp.MustCompile(`^.*\.(ya?ml|json)"?(\n|$)`)
)

// uncommitted returns the changes to tracked source and experiment files, up to
// maxDiff. Any other file may hold a secret, and runs get shared.
func uncommitted() (diff string, cut bool) {
	root := strings.TrimSuffix(git("rev-parse", "--show-toplevel"), "\n")
	// Unlike diff, diff-index ignores the user's colours, prefixes and outside tools.
	diffIndex := []string{"-C", root, "--literal-pathspecs", "diff-index"}
	changed := strings.Split(git(append(diffIndex, "--name-only", "-z", "HEAD", "--")...), "\x00")
	changed = slices.DeleteFunc(changed, func(name string) bool {
		return privateFile.MatchString(name) || !sourceFile.MatchString(name) && !isExperiment(root, name)
	})
	if len(changed) == 0 {
		return "", false
	}
	all := git(slices.Concat(diffIndex, []string{"--patch", "HEAD", "--"}, changed)...)
	const header = "\ndiff --git "
	patches := slices.DeleteFunc(strings.Split("\n"+all[:min(len(all), maxDiff)], header)[1:], func(patch string) bool {
		_, lines, _ := strings.Cut(patch, "\n@@")
		return settingsFile.MatchString(patch) && secret.MaskAssignments(lines) != lines
	})
	if cut = len(all) > maxDiff; len(patches) == 0 {
		return "", cut
	}
	diff = header[1:] + strings.Join(patches, header)
	if !cut {
		diff = strings.TrimSuffix(diff, "\n") + "\n"
	}
	return diff, cut
}

// isExperiment tells an experiment from other settings by its folder or its sections.
func isExperiment(root, name string) bool {
	if !settingsFile.MatchString(name) {
		return false
	}
	content, _ := os.ReadFile(filepath.Join(root, name)) // it may have been deleted
	return strings.Contains("/"+name, "/experiments/") || experimentSection.Match(content)
}
