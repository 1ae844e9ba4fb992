package device

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/testenv"
)

func TestChoose(t *testing.T) {
	t.Setenv(cache.Env, t.TempDir())
	for _, c := range []struct {
		machine             machine
		request, kind, fail string
	}{
		{machine{"linux/amd64", false}, "", CPU, ""},
		{machine{"linux/amd64", true}, "", CUDA, ""},
		{machine{"linux/amd64", true}, CPU, CPU, ""},
		{machine{"linux/arm64", false}, "", CPU, ""},
		{machine{"darwin/arm64", false}, "", CPU, ""},
		{machine{"linux/amd64", false}, CUDA, "", "there is no NVIDIA GPU"},
		{machine{"linux/arm64", true}, "", "", "cannot install a cuda plugin for linux/arm64"}, // and does not fall back
		{machine{"windows/amd64", false}, "", "", "use WSL2"},
		{machine{"linux/amd64", false}, "gpu", "", `device "gpu" is not cpu, cuda or the path`},
	} {
		choice, err := c.machine.choose(c.request)
		if c.fail != "" {
			require.ErrorContains(t, err, c.fail)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, c.kind, choice.Kind)
		require.False(t, choice.Installed)
	}
}

// The archive is a stand-in, put where the download would be.
func TestTheMacPluginIsUnpackedAndMendedFromItsArchive(t *testing.T) {
	dir := t.TempDir()
	t.Setenv(cache.Env, dir)
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	require.NoError(t, files.WriteHeader(&tar.Header{Name: "pjrt_c_api_cpu_v0.98.0_plugin.so", Mode: 0o755, Size: 3}))
	_, err := files.Write([]byte("xla"))
	require.NoError(t, err)
	require.NoError(t, files.Close())
	require.NoError(t, zipped.Close())
	testenv.Write(t, dir, "downloads/v0.98.0/pjrt_cpu_darwin_arm64.tar.gz", archive.Bytes())

	choice, err := machine{platform: "darwin/arm64"}.choose("")
	require.NoError(t, err)
	require.NoError(t, choice.plugin.install(t.Context(), nil))
	content, err := os.ReadFile(choice.Path)
	require.NoError(t, err)
	require.Equal(t, "xla", string(content))

	require.NoError(t, os.WriteFile(choice.Path, []byte("xlc"), 0o644))
	var status strings.Builder
	require.NoError(t, choice.plugin.install(t.Context(), &status))
	require.Contains(t, status.String(), "is damaged")
	content, err = os.ReadFile(choice.Path)
	require.NoError(t, err)
	require.Equal(t, "xla", string(content))
}
