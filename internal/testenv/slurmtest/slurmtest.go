// Package slurmtest gives a test a real Slurm cluster of one node, on loopback.
package slurmtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
)

const config = `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=%[3]d
SlurmdPort=%[4]d
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=%[2]s
SlurmdUser=%[2]s
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MaxArraySize=5
AuthInfo=cred_expire=5
StateSaveLocation=%[1]s
SlurmdSpoolDir=%[1]s
SlurmctldPidFile=%[1]s/slurmctld.pid
SlurmdPidFile=%[1]s/slurmd.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=localhost Default=YES State=UP
`

// Start runs the cluster, whose arrays have at most four tasks, until the test ends, and points Slurm's commands at it.
func Start(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("Slurm is for Linux")
	}
	testenv.Program(t, nil, "sbatch")
	daemons := []string{testenv.Program(t, nil, "slurmctld", "/usr/sbin/slurmctld"), testenv.Program(t, nil, "slurmd", "/usr/sbin/slurmd")}

	// The daemons ask no one for a password, and listen at the address of the machine's name.
	// So they get a name of their own, which is that of loopback.
	unshare := []string{"unshare", "--uts", "sh", "-c", `hostname localhost && exec "$@"`, "sh"}
	if output, err := exec.Command(unshare[0], append(unshare[1:], "true")...).CombinedOutput(); err != nil {
		if !nameIsLoopback() {
			t.Skipf("cannot keep Slurm on loopback, as this machine's name has another address: %s", output)
		}
		unshare = nil
	}
	me, err := user.Current()
	require.NoError(t, err)
	dir, err := os.MkdirTemp("", "slurm") // short enough for a socket's path
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	host, err := os.Hostname()
	require.NoError(t, err)
	settings := fmt.Sprintf(config, dir, me.Username, freePort(t), freePort(t))
	if unshare == nil {
		short, _, _ := strings.Cut(host, ".")
		settings = strings.ReplaceAll(settings, "localhost", short)
	}
	t.Setenv("SLURM_CONF", testenv.Write(t, dir, "slurm.conf", settings))

	for _, daemon := range daemons {
		log := filepath.Join(dir, filepath.Base(daemon)+".log")
		line := append(unshare, daemon, "-D", "-L", log)
		process := exec.Command(line[0], line[1:]...)
		require.NoError(t, process.Start())
		t.Cleanup(func() {
			require.NoError(t, process.Process.Signal(syscall.SIGTERM))
			_ = process.Wait() // it was told to end
			if said, err := os.ReadFile(log); err == nil && t.Failed() {
				t.Logf("%s:\n%s", daemon, said)
			}
		})
	}
	t.Cleanup(func() { _ = exec.Command("scancel", "--me").Run() }) // there is none left, unless the test failed
	require.Eventually(t, func() bool {
		state, _ := exec.Command("sinfo", "--noheader", "--format=%T").Output()
		return strings.TrimSpace(string(state)) == "idle"
	}, time.Minute, 200*time.Millisecond, "the node does not come up")
}

// Command runs one of Slurm's, which must succeed, and returns what it prints.
func Command(t *testing.T, name string, args ...string) string {
	t.Helper()
	output, err := exec.Command(name, args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return strings.TrimSpace(string(output))
}

func nameIsLoopback() bool {
	host, _ := os.Hostname() // an empty name has no address
	addresses, err := net.LookupHost(host)
	return err == nil && len(addresses) == 1 && addresses[0] == "127.0.0.1"
}

func freePort(t *testing.T) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
