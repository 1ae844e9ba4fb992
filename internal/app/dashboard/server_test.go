package dashboard

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/runtest"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/track"
)

func get(s *server, host, target string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, target, nil), httptest.NewRecorder()
	request.Host = host
	s.ServeHTTP(response, request)
	return response
}

func TestOnlyThisMachinesNamesAreAnswered(t *testing.T) {
	s := newServer(track.Open(t.TempDir()), "")
	for status, hosts := range map[int][]string{
		http.StatusOK:        {"localhost", "LOCALHOST:9", "127.0.0.1:8420", "[::1]:8420"},
		http.StatusForbidden: {"", "other.test", "localhost.other.test:8420", "127.0.0.1.other.test", "other.test:localhost"},
	} {
		for _, host := range hosts {
			require.Equal(t, status, get(s, host, "/api/runs").Code, host)
		}
	}
}

func TestOnlyARunsOwnFilesAndListedImagesAreServed(t *testing.T) {
	bench := runtest.New(t)
	run, s := bench.Run("a", 1, 0.1), newServer(bench.Store, "")
	secret := testenv.Write(t, bench.Store.Dir(), "secret.txt", "secret")
	unlisted := testenv.Write(t, t.TempDir(), "unlisted.png", testenv.PNG(t, 1))
	require.NoError(t, os.Remove(filepath.Join(run.Dir, "log.txt")))
	for name, target := range map[string]string{"link": secret, "up": "..", "log.txt": secret} {
		require.NoError(t, os.Symlink(target, filepath.Join(run.Dir, name)))
	}
	files := "/files/" + run.ID + "/"
	image := func(id string) string { return "/images/" + run.ID + "?split=val&image=" + url.QueryEscape(id) }
	for _, target := range []string{
		files + "link", files + "up/secret.txt", files + "%2e%2e/secret.txt", files + "..%2fsecret.txt", files + url.PathEscape(secret), files + "metrics",
		"/files/%2e/secret.txt", "/files/%2e%2e/secret.txt", "/api/curves?runs=..", image(unlisted), image("../unlisted.png"), image(""),
	} {
		require.Equal(t, http.StatusNotFound, get(s, "localhost", target).Code, target)
	}
	require.NotContains(t, get(s, "localhost", "/api/details?runs="+run.ID).Body.String(), "secret")

	for name, content := range map[string]string{"page.html": "<html><script>1</script>", "drawing.svg": `<?xml version="1.0"?><svg onload="1"/>`} {
		testenv.Write(t, run.Dir, name, content)
		response := get(s, "localhost", files+name)
		require.Equal(t, content, response.Body.String())
		require.Equal(t, "text/plain; charset=utf-8", response.Header().Get("Content-Type"))
		require.Equal(t, "nosniff", response.Header().Get("X-Content-Type-Options"))
		require.Contains(t, response.Header().Get("Content-Security-Policy"), "sandbox")
	}

	val := bench.Data.Split(dataset.Val)
	require.Equal(t, "image/jpeg", http.DetectContentType(get(s, "localhost", image(val[1].ID)).Body.Bytes()))
	for _, listed := range val[:2] {
		require.NoError(t, os.Remove(listed.Path))
		require.NoError(t, os.Symlink(secret, listed.Path))
	}
	require.Equal(t, http.StatusNotFound, get(s, "localhost", image(val[1].ID)).Code)
	require.Equal(t, "image/jpeg", http.DetectContentType(get(s, "localhost", image(val[0].ID)).Body.Bytes()), "from the run's sample")
	require.Equal(t, http.StatusBadRequest, get(s, "localhost", "/api/gallery?runs="+strings.Repeat(run.ID+",", maxCaptioned+1)).Code)
}

// plant writes the records of finished runs, with three seeds of each setting.
func plant(t testing.TB, dir string, count int) {
	for i := range count {
		id := fmt.Sprint("run", i)
		testenv.Write(t, dir, id+"/run.json", fmt.Sprintf(`{"format": 1, "id": %q, "name": "width %d", "status": "finished", "elapsed": %d,
			"created": "2026-01-01T00:00:00.%06[3]dZ", "config": {"width": %[2]d, "seed": %[4]d}, "scores": {"val": {"accuracy": 0.%[3]d}}}`, id, i/3, i, i%3))
	}
}

func TestAPageIsToldOnlyWhatChanged(t *testing.T) {
	store := track.Open(t.TempDir())
	plant(t, store.Dir(), 30)
	testenv.Write(t, store.Dir(), "run7/run.json", "torn")
	s := newServer(store, `!("hidden" in tags)`)
	var last changes
	poll := func() (ids []string) {
		response := get(s, "localhost", "/api/runs?since="+last.Version)
		last = changes{}
		require.NoError(t, json.Unmarshal(response.Body.Bytes(), &last))
		for _, run := range last.Runs {
			ids = append(ids, run.ID)
		}
		return ids
	}
	require.Len(t, poll(), 29)
	require.Len(t, last.Warnings, 1)
	require.Contains(t, last.Warnings[0], "run7")
	version := last.Version
	require.Empty(t, poll())
	require.Equal(t, version, last.Version)

	run := s.catalog.find("run3")
	require.NoError(t, (&track.Run{Dir: run.Dir}).Tag("best"))
	require.Equal(t, []string{"run3"}, poll())
	require.False(t, last.Whole)
	require.Equal(t, "width 1 seed 0", last.Runs[0].Label)

	w, err := store.Create(track.Spec{Name: "live"})
	require.NoError(t, err)
	require.Equal(t, []string{w.ID()}, poll())
	live, err := w.Close(track.Interrupted, nil)
	require.NoError(t, err)
	require.Equal(t, []string{w.ID()}, poll())
	require.Equal(t, track.Interrupted, last.Runs[0].Status)

	require.NoError(t, live.Tag("hidden"))
	require.Len(t, poll(), 29)
	require.True(t, last.Whole)
}

func BenchmarkTenThousandRuns(b *testing.B) {
	dir := b.TempDir()
	plant(b, dir, 10_000)
	b.Run("first look", func(b *testing.B) {
		for b.Loop() {
			require.Len(b, (&catalog{dir: dir}).since("").Runs, 10_000)
		}
	})
	b.Run("nothing new", func(b *testing.B) {
		c := &catalog{dir: dir}
		version := c.since("").Version
		for b.Loop() {
			require.Empty(b, c.since(version).Runs)
		}
	})
}
