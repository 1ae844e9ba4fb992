package device

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/testenv"
)

func with(version int, gpus ...GPU) func() driver {
	return func() driver { return driver{gpus: gpus, version: version} }
}

var v100, t4, a100 = GPU{"V100", 70, 16e9}, GPU{"T4", 75, 16e9}, GPU{"A100", 80, 40e9}

func TestChoose(t *testing.T) {
	t.Setenv(cache.Env, t.TempDir())
	broken := func() driver { return driver{err: errors.New("the driver does not start")} }
	for _, c := range []struct {
		machine             machine
		request, kind, says string // kind is empty for an error
	}{
		{machine{"linux/amd64", with(0)}, "", CPU, "no NVIDIA GPU is visible"},
		{machine{"linux/amd64", with(13000, t4)}, "", CUDA, "found T4"},
		{machine{"linux/amd64", nil}, CPU, CPU, "asked for"},
		{machine{"linux/amd64", with(0)}, CUDA, "", "no NVIDIA GPU is visible"},
		{machine{"linux/amd64", with(13000, v100)}, "", CPU, "V100 has compute capability 7.0, and CUDA 13 needs 7.5"},
		{machine{"linux/amd64", with(13000, v100)}, CUDA, "", "CUDA 13 needs 7.5"},
		{machine{"linux/amd64", with(12040, a100)}, "", "", "driver is for CUDA 12.4, and caplab needs driver 580"},
		{machine{"linux/amd64", broken}, "", "", "the driver does not start"},
		{machine{"linux/arm64", with(13000, a100)}, "", CUDA, "found A100"},
		{machine{"darwin/arm64", with(13000, a100)}, CUDA, "", "no CUDA plugin for darwin/arm64"},
		{machine{"darwin/arm64", with(0)}, "", CPU, ""},
		{machine{"windows/amd64", with(0)}, "", "", "use WSL2"},
		{machine{"linux/amd64", with(0)}, "gpu", "", `device "gpu" is not cpu, cuda or the path`},
	} {
		choice, err := c.machine.choose(c.request)
		if c.kind == "" {
			require.ErrorContains(t, err, c.says)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, c.kind, choice.Kind)
		require.Contains(t, choice.Why, c.says)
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

	choice, err := machine{"darwin/arm64", with(0)}.choose("")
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
