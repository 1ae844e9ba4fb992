package cli

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
)

// This takes about three minutes of two cores. The python3 on the PATH needs transformers, PEFT, gguf and sentencepiece.
func TestATunedModelGoesToLlamaCppAndBack(t *testing.T) {
	llama := os.Getenv("CAPLAB_TEST_LLAMA")
	if llama == "" {
		t.Skip("set CAPLAB_TEST_LLAMA to a checkout of llama.cpp in which build/bin/llama-server has been built")
	}
	data := testenv.Shared(t, "data/flickr8k")
	newStudio(t, 0)
	args := []string{"train", "your-own", "--data", data, "--set", "score.metrics=quick", "--set", "train.epochs=2"}
	for _, list := range []struct {
		split, file string
		count       int
	}{{"train", "train", 60}, {"val", "dev", 10}, {"test", "test", 60}} {
		names := strings.Fields(contentOf(t, filepath.Join(data, "Flickr_8k."+list.file+"Images.txt")))
		args = append(args, "--set", "data."+list.split+"_list="+testenv.Write(t, ".", list.split+".txt", strings.Join(names[:list.count], "\n")))
	}
	succeeds(t, args...)
	python := func(dir string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "python3", args...)
		cmd.Dir, cmd.Stderr = dir, t.Output()
		out, err := cmd.Output()
		require.NoError(t, err)
		return strings.TrimSpace(string(out))
	}
	for dir, flags := range map[string][]string{"pack": nil, "merged": {"--merged"}} {
		succeeds(t, append([]string{"pack", "your-own", "--out", dir}, flags...)...)
		photo := testenv.Write(t, dir, "photo.jpg", contentOf(t, filepath.Join(data, "Images", strings.Fields(contentOf(t, "test.txt"))[0])))
		_, snippet, _ := strings.Cut(contentOf(t, dir+"/README.md"), "```python\n")
		snippet, _, _ = strings.Cut(snippet, "```")
		require.Equal(t, strings.Fields(firstCaption(t, dir, photo))[:2], strings.Fields(python(dir, "-c", snippet))[:2], "the card's snippet runs")
	}
	convert := filepath.Join(llama, "convert_hf_to_gguf.py")
	python(".", convert, "merged", "--outtype", "f32", "--outfile", "model.gguf")
	python(".", convert, "merged", "--outtype", "f32", "--mmproj", "--outfile", "tower.gguf")

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	require.NoError(t, listener.Close())
	server := exec.CommandContext(t.Context(), filepath.Join(llama, "build/bin/llama-server"), "-m", "model.gguf", "--mmproj", "tower.gguf", "--port", port)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	address := "http://127.0.0.1:" + port
	require.Eventually(t, func() bool {
		response, err := http.Get(address + "/health")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}, time.Minute, time.Second)

	c := asJSON[results.Comparison](t, "compare", "your-own", "served", "--server", address, "--server-timeout", "10m")
	t.Log(succeeds(t, "compare", "your-own", "served-baseline").stdout)
	ours, served := c.Rows[0].Intervals[score.CIDEr], c.Rows[1].Scores[score.CIDEr]
	require.True(t, ours.Low <= served && served <= ours.High, "%v is outside %v", served, ours)
}
