package fetch

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/testenv"
)

// scriptedHub has one file, model.safetensors, beside its config.json. Its first
// requests are answered by the script, in which nil is the usual answer.
func scriptedHub(t *testing.T, script ...http.HandlerFunc) (asked chan string) {
	t.Setenv(cache.Env, t.TempDir())
	t.Setenv("HF_HOME", t.TempDir())
	var count atomic.Int64
	url, asked := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch i := int(count.Add(1)) - 1; {
		case i < len(script) && script[i] != nil:
			script[i](w, r)
		case !strings.HasSuffix(r.URL.Path, "/model.safetensors") && !strings.HasSuffix(r.URL.Path, "/config.json"):
			http.NotFound(w, r)
		default:
			w.Header().Set("X-Repo-Commit", commit)
			w.Header().Set("Etag", `"`+weightsHash+`"`)
			ranged(w, r)
		}
	})
	t.Setenv("HF_ENDPOINT", url)
	return asked
}

func answer(code int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if header != nil {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(code)
	}
}

func fetchWeights(t *testing.T, revision string, status io.Writer) (string, error) {
	model, err := OpenModel(t.Context(), "lab/model", revision, needed, status)
	if err != nil {
		return "", err
	}
	return model.File(t.Context(), "model.safetensors")
}

func requireWeights(t *testing.T, revision string) (path, said string) {
	t.Helper()
	var status strings.Builder
	path, err := fetchWeights(t, revision, &status)
	require.NoError(t, err)
	requireWhole(t, path)
	return path, status.String()
}

func TestAStalledDownloadTimesOutAndResumes(t *testing.T) {
	t.Setenv("HF_HUB_ETAG_TIMEOUT", "0.5")
	t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.5")
	mute := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	asked := scriptedHub(t, mute, nil, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "7")
		fmt.Fprint(w, "wei")
		w.(http.Flusher).Flush()
		mute(w, r)
	})
	_, said := requireWeights(t, commit)
	require.Contains(t, said, "the server sent nothing for 500ms; trying again")
	require.Equal(t, []string{"", "", "", "bytes=3-"}, []string{<-asked, <-asked, <-asked, <-asked})
}

func TestADownloadThatKeepsGainingIsNotGivenUp(t *testing.T) {
	script := []http.HandlerFunc{nil}
	for i := range len("weights") {
		script = append(script, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(7-i))
			w.WriteHeader(http.StatusPartialContent)
			fmt.Fprint(w, "weights"[i:i+1])
		})
	}
	asked := scriptedHub(t, script...)
	requireWeights(t, commit)
	require.Len(t, asked, 8)
}

func TestABusyHubIsAskedAgainAFewTimes(t *testing.T) {
	busy := answer(http.StatusServiceUnavailable)
	scriptedHub(t, busy, nil, answer(http.StatusTooManyRequests, "Retry-After", "1"), nil, answer(http.StatusBadGateway))
	_, said := requireWeights(t, "")
	require.Contains(t, said, "the hub answered 429 Too Many Requests; trying again in 1s")

	asked := scriptedHub(t, busy, busy, busy, busy, busy, busy)
	_, err := fetchWeights(t, "", nil)
	require.ErrorContains(t, err, "503 Service Unavailable, on each of 6 tries")
	require.Len(t, asked, 6)

	for _, header := range [][]string{
		{"Retry-After", "5400"}, {"RateLimit", `"resolvers";r=0;t=5400`},
		{"Retry-After", time.Now().Add(91 * time.Minute).UTC().Format(http.TimeFormat)},
	} {
		scriptedHub(t, answer(http.StatusTooManyRequests, header...))
		_, err = fetchWeights(t, "", nil)
		require.ErrorContains(t, err, "asks for a wait of 1h3")
	}
}

func TestAGatedModelSaysToAcceptItsTerms(t *testing.T) {
	for _, code := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		asked := scriptedHub(t, answer(code, "X-Error-Code", "GatedRepo"))
		_, err := fetchWeights(t, "", nil)
		require.ErrorContains(t, err, "accept its terms at "+os.Getenv("HF_ENDPOINT")+"/lab/model")
		require.Len(t, asked, 1)
	}
}

func TestTheSavedTokenIsUsed(t *testing.T) {
	mockHub(t, new("weights"))
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, name := range []string{"HF_TOKEN", "HF_HOME", "XDG_CACHE_HOME"} {
		t.Setenv(name, "")
	}
	testenv.Write(t, home, ".cache/huggingface/token", "secret\n")
	requireWeights(t, "")

	testenv.Write(t, home, "moved/token", "moved")
	t.Setenv("HF_HOME", "~/moved")
	require.Equal(t, "moved", hubToken())
	t.Setenv("HF_TOKEN", "given")
	require.Equal(t, "given", hubToken())
	t.Setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "yes")
	require.Empty(t, hubToken())
}

// fillHubCache lays a commit out as huggingface_hub does, and returns the path of its weights.
func fillHubCache(t *testing.T, commit, content string) string {
	dir := filepath.Join(os.Getenv("HF_HOME"), "hub/models--lab--model")
	testenv.Write(t, dir, "refs/main", commit)
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "snapshots", commit), 0o755))
	require.NoError(t, os.Symlink("../../blobs/"+weightsHash, filepath.Join(dir, "snapshots", commit, "model.safetensors")))
	return testenv.Write(t, dir, "blobs/"+weightsHash, content)
}

func TestOfflineNothingIsAskedAndTheHubsOwnCacheServes(t *testing.T) {
	asked := scriptedHub(t)
	t.Setenv("HF_HUB_OFFLINE", "1")
	_, err := fetchWeights(t, "", nil)
	require.ErrorContains(t, err, "HF_HUB_OFFLINE is set")
	blob := fillHubCache(t, commit, "weights")
	requireWeights(t, "")
	require.Empty(t, asked)

	t.Setenv("HF_HUB_OFFLINE", "0")
	require.NoError(t, os.WriteFile(blob, []byte("weightz"), 0o644))
	requireWeights(t, "")
	theirs, err := os.ReadFile(blob)
	require.NoError(t, err)
	require.Equal(t, "weightz", string(theirs), "the other cache is never written")
}

func TestWeightsOfAnEarlierCommitInTheHubsCacheAreNotFetched(t *testing.T) {
	asked := scriptedHub(t)
	fillHubCache(t, strings.Repeat("a", 40), "weights")
	path, _ := requireWeights(t, "")
	require.Contains(t, path, commit)
	require.Len(t, asked, 2, "for the commit and for the hash")

	require.NoError(t, os.RemoveAll(os.Getenv("HF_HOME")))
	requireWeights(t, "")
}

func TestDamagedWeightsAreFetchedAgain(t *testing.T) {
	asked := scriptedHub(t)
	path, _ := requireWeights(t, commit)
	requireWeights(t, commit)
	require.Len(t, asked, 2)
	for _, recorded := range []bool{true, false} { // the first release recorded no hash
		if !recorded {
			require.NoError(t, os.Remove(path+".hash"))
		}
		require.NoError(t, os.WriteFile(path, []byte("weightr"), 0o644))
		_, said := requireWeights(t, commit)
		require.Contains(t, said, path+" is damaged")
	}
}

func TestAnOptionalFileIsAskedForOnce(t *testing.T) {
	lacking := func() {
		t.Helper()
		model, err := OpenModel(t.Context(), "lab/model", commit, needed, nil)
		require.NoError(t, err)
		path, err := model.Optional(t.Context(), "extra.json", "model.safetensors")
		require.NoError(t, err)
		require.Empty(t, path)
	}
	asked := scriptedHub(t)
	lacking()
	lacking()
	require.Len(t, asked, 1)

	// A cache of the first release serves while the hub is down, and does not keep asking.
	asked = scriptedHub(t, answer(http.StatusBadGateway))
	testenv.Write(t, os.Getenv(cache.Env), "models/lab/model/"+commit+"/model.safetensors", "weights")
	lacking()
	lacking()
	requireWeights(t, commit)
	require.Len(t, asked, 1)
}

func TestAStaleTokenDoesNotBlockAPublicModel(t *testing.T) {
	mockHub(t, new("weights"))
	private := os.Getenv("HF_ENDPOINT")
	public := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			http.Error(w, "the token has expired", http.StatusUnauthorized)
			return
		}
		address, _ := url.Parse(private)
		r.Header.Set("Authorization", "Bearer secret")
		httputil.NewSingleHostReverseProxy(address).ServeHTTP(w, r)
	}))
	defer public.Close()
	t.Setenv("HF_ENDPOINT", public.URL)
	t.Setenv("HF_TOKEN", "stale")
	requireWeights(t, "")
}
