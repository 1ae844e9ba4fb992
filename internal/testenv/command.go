package testenv

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"testing"
)

// AsCaplab is the variable under which a test's binary is caplab.
const AsCaplab = "CAPLAB_TEST_AS_COMMAND"

// Main is a TestMain under which the test binary stands in for caplab, whose
// entry point is given, when [Caplab] starts it, or Slurm does with no variables.
func Main(m *testing.M, caplab func(args []string, stdout, stderr io.Writer) int) {
	if os.Getenv(AsCaplab) != "" || slices.Contains(os.Args, "slurm-trial") {
		os.Exit(caplab(os.Args[1:], os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

// Caplab returns a command line to run in a process of its own.
func Caplab(t testing.TB, args ...string) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command(self, args...)
	command.Env = append(os.Environ(), AsCaplab+"=1")
	return command
}
