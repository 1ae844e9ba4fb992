// Package advice words what to do about an error for whoever will read it: as a
// command or a flag on the command line, and as a Go call in a cell or a program.
package advice

// CommandLine is set by the command line as it starts.
var CommandLine bool

// For returns the advice that its reader can follow.
func For(commandLine, inGo string) string {
	if CommandLine {
		return commandLine
	}
	return inGo
}

// Unregistered says where to get a decoder or a loss that this program lacks.
func Unregistered() string {
	return For("use the program or notebook that registers it", "register it first; in a notebook, run the cell that does and those above it, which a restart forgets")
}
