package fileio

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Leases alone are all that there is where every flock succeeds.
func TestOfManyWhoFindALeaseDeadOneTakesIt(t *testing.T) {
	lock := filepath.Join(t.TempDir(), "model.lock")
	for range 200 {
		require.NoError(t, os.WriteFile(leasePath(lock), []byte("token 1 another-node\n"), 0o644))
		require.Nil(t, takeLease(lock))
		require.NoError(t, os.Chtimes(leasePath(lock), time.Time{}, time.Now().Add(-2*leaseLife)))
		var winner atomic.Pointer[lease]
		var winners atomic.Int32
		var racing sync.WaitGroup
		for range 8 {
			racing.Go(func() {
				for winners.Load() == 0 {
					if l := takeLease(lock); l != nil {
						winner.Store(l)
						winners.Add(1)
					}
				}
			})
		}
		racing.Wait()
		require.EqualValues(t, 1, winners.Load())
		winner.Load().release()
		require.NoFileExists(t, leasePath(lock))
	}
}

func TestWhatAKilledHolderLeavesDelaysNobody(t *testing.T) {
	gone := exec.CommandContext(t.Context(), "true")
	require.NoError(t, gone.Run())
	host, err := os.Hostname()
	require.NoError(t, err)
	for _, left := range []string{fmt.Sprintln("token", gone.Process.Pid, host), ""} {
		lock := filepath.Join(t.TempDir(), ".lock")
		for _, path := range []string{leasePath(lock), leasePath(lock) + ".claim"} {
			require.NoError(t, os.WriteFile(path, []byte(left), 0o644))
		}
		require.False(t, Locked(lock))
		l := takeLease(lock)
		require.NotNil(t, l)
		l.release()
		rest, err := os.ReadDir(filepath.Dir(lock))
		require.NoError(t, err)
		require.Empty(t, rest)
	}
}
