package jupyter

import (
	"fmt"
	"os/exec"
	"slices"

	"github.com/shirou/gopsutil/v4/process"
)

// Serve runs a server until it ends, and then kills what its kernels left: gopls,
// a cell that was running, or a kernel itself. Each is in a process group of its
// own, and is known by the variable that Jupyter gives its kernels.
func Serve(server *exec.Cmd) error {
	if err := server.Start(); err != nil {
		return err
	}
	err, mark := server.Wait(), fmt.Sprint("JPY_PARENT_PID=", server.Process.Pid)
	all, _ := process.Processes() // where they cannot be listed, there is nothing more to do
	for _, p := range all {
		if environment, _ := p.Environ(); slices.Contains(environment, mark) {
			_ = p.Kill() // it may have ended meanwhile
		}
	}
	return err
}
