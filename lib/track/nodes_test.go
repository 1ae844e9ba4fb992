package track

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// moveToAnotherNode makes a run's writer look as one does from another node of a file system whose locks are local:
// its host has another name, and the lock that is seen here is free.
func moveToAnotherNode(t *testing.T, dir string) (lease string) {
	lease = filepath.Join(dir, ".lock.holder")
	fields := strings.Fields(string(must(os.ReadFile(lease))))
	require.NoError(t, os.WriteFile(lease, fmt.Appendln(nil, fields[0], fields[1], "another-node"), 0o644))
	require.NoError(t, os.Remove(filepath.Join(dir, lockFile)))
	return lease
}

func letLapse(t *testing.T, lease string) {
	require.NoError(t, os.Chtimes(lease, time.Time{}, time.Now().Add(-2*time.Minute)))
}

func TestARunHasOneWriterWhereLocksAreLocalToANode(t *testing.T) {
	const variable = "CAPLAB_TEST_NODE"
	if dir := os.Getenv(variable); dir != "" {
		fmt.Println(must(Open(dir).Create(Spec{Name: "far"})).Dir())
		time.Sleep(time.Minute)
	}
	t.Parallel()
	writer := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	writer.Env = append(os.Environ(), variable+"="+t.TempDir())
	said := bufio.NewScanner(must(writer.StdoutPipe()))
	require.NoError(t, writer.Start())
	defer writer.Process.Kill() //nolint:errcheck // it is dead by then, unless the test failed
	require.True(t, said.Scan())
	dir := said.Text()
	lease := moveToAnotherNode(t, dir)

	letLapse(t, lease)
	require.Eventually(t, func() bool { return must(ReadRun(dir)).Status == Running }, 20*time.Second, 50*time.Millisecond, "a live writer renews its lease")
	_, err := must(ReadRun(dir)).Resume("")
	require.ErrorContains(t, err, "is being written by another process")

	require.NoError(t, writer.Process.Kill())
	_ = writer.Wait() // it was killed
	require.Equal(t, Running, must(ReadRun(dir)).Status, "which another node cannot know at once")
	letLapse(t, lease)
	dead := must(ReadRun(dir))
	require.Equal(t, Interrupted, dead.Status)
	require.Len(t, finish(t, must(dead.Resume("")), Finished).Attempts, 2)
	require.NoFileExists(t, lease)
}

func TestAWriterThatWasTakenOverWritesNoMore(t *testing.T) {
	stopped := must(Open(t.TempDir()).Create(Spec{Name: "slow"}))
	letLapse(t, moveToAnotherNode(t, stopped.Dir()))
	next := must(must(ReadRun(stopped.Dir())).Resume(""))
	stopped.Log("a", 1, 0, 1)
	_, err := stopped.Close(Failed, nil)
	require.ErrorContains(t, err, "taken over on another machine")
	run := must(ReadRun(next.Dir()))
	require.Equal(t, Running, run.Status)
	require.Empty(t, finish(t, next, Finished).Metrics)
}
