package fileio

import (
	"os"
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
