package cli

import (
	"runtime/debug"
	"strings"
)

// version returns the module's version, or else the commit that was built.
// Go's version for a commit without a tag ends in that commit.
func version(build *debug.BuildInfo) string {
	if build == nil {
		return "unknown"
	}
	if strings.HasPrefix(build.Main.Version, "v") {
		return build.Main.Version
	}
	commit, changes := "unknown, as it was built without version control information", ""
	for _, setting := range build.Settings {
		if setting.Key == "vcs.revision" {
			commit = setting.Value
		} else if setting.Key == "vcs.modified" && setting.Value == "true" {
			changes = "+dirty"
		}
	}
	return commit + changes
}
