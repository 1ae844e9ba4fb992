package fetch

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/caplab/caplab/internal/testenv"
)

// serve answers with handler, and sends on asked each request's range.
func serve(t *testing.T, handler http.HandlerFunc) (url string, asked chan string) {
	asked = make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Header.Get("Range")
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, asked
}

func ranged(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader("weights"))
}

func at(url, hash string) func() (source, error) {
	return func() (source, error) { return source{url: url, hash: hash}, nil }
}

func requireWhole(t *testing.T, path string) {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "weights", string(content))
	require.NoFileExists(t, path+".part")
}

func TestABrokenDownloadResumes(t *testing.T) {
	broken, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "7")
		fmt.Fprint(w, "wei")
	})
	path := filepath.Join(t.TempDir(), "file")
	require.ErrorContains(t, ensure(t.Context(), path, "", at(broken, weightsHash), nil), "unexpected EOF, on each of 6 tries")
	require.NoFileExists(t, path)
	url, asked := serve(t, ranged)
	require.NoError(t, ensure(t.Context(), path, "", at(url, weightsHash), nil))
	require.Equal(t, "bytes=3-", <-asked)
	requireWhole(t, path)
}

func TestAnyLeftoverEndsInTheRightFile(t *testing.T) {
	const gitID = "3ab313fff6f41bb35969cd359e9ddfb8033b3ac2" // git hash-object
	deaf := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "weights") }
	for _, handler := range []http.HandlerFunc{ranged, deaf} {
		for _, hash := range []string{weightsHash, gitID, ""} {
			for _, left := range []string{"", "wei", "bad", "weights", "much too long"} {
				url, _ := serve(t, handler)
				path := strings.TrimSuffix(testenv.Write(t, t.TempDir(), "file.part", left), ".part")
				require.NoError(t, ensure(t.Context(), path, "", at(url, hash), nil), left)
				requireWhole(t, path)
			}
		}
	}
}

// The processes reach the file only through a proxy, which counts their requests.
func TestProcessesShareOneDownloadThroughAProxy(t *testing.T) {
	if path := os.Getenv("CAPLAB_TEST_DOWNLOAD"); path != "" {
		require.NoError(t, ensure(t.Context(), path, "", at("http://files.invalid/file", weightsHash), nil))
		return
	}
	proxy, asked := serve(t, func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(300 * time.Millisecond)
		ranged(w, r)
	})
	path := filepath.Join(t.TempDir(), "file")
	var processes errgroup.Group
	for range 3 {
		command := exec.Command(os.Args[0], "-test.run="+t.Name())
		command.Env = []string{"CAPLAB_TEST_DOWNLOAD=" + path, "HTTP_PROXY=" + proxy}
		processes.Go(command.Run)
	}
	require.NoError(t, processes.Wait())
	require.Len(t, asked, 1)
	requireWhole(t, path)
}
