// Package testenv gives tests their files and outside programs.
package testenv

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Lacks skips a test for want of something, or fails it if CAPLAB_TEST_ALL is set.
func Lacks(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CAPLAB_TEST_ALL") != "" {
		t.Fatalf("needs %s, and CAPLAB_TEST_ALL is set", what)
	}
	t.Skip("needs", what)
}

// Shared returns a path under the folder of real data and reference values,
// which lies beside the checkout. Where that is absent, the test [Lacks] it.
func Shared(t testing.TB, name string) string {
	t.Helper()
	_, self, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(self), "..", "..", "..", "shared", name)
	if _, err := os.Stat(path); err != nil {
		Lacks(t, "../shared/"+name)
	}
	return path
}

// Write saves content under dir, with any folders that name needs, and returns its path.
func Write[T string | []byte](t testing.TB, dir, name string, content T) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// Program returns the path of the first of names on PATH for which works, if
// given, is true. Without one, the test [Lacks] it.
func Program(t testing.TB, works func(path string) bool, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil && (works == nil || works(path)) {
			return path
		}
	}
	Lacks(t, "a working "+names[0])
	return ""
}

// Python runs a script that imports pyarrow and duckdb, and returns what it prints.
func Python(t testing.TB, script string, args ...string) string {
	t.Helper()
	equipped := func(python string) bool { return exec.Command(python, "-c", "import duckdb, pyarrow").Run() == nil }
	cmd := exec.Command(Program(t, equipped, "python3"), append([]string{script}, args...)...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return string(out)
}

// PNG returns a small image that differs for each number.
func PNG(t testing.TB, number int) []byte {
	t.Helper()
	img := image.NewGray(image.Rect(0, 0, 24, 16))
	random := rand.New(rand.NewPCG(uint64(number), 0))
	for i := range img.Pix {
		img.Pix[i] = uint8(random.Uint32())
	}
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, img); err != nil {
		t.Fatal(err)
	}
	return encoded.Bytes()
}

// NPY returns the content of a .npy file. kind is a NumPy type such as "<f4",
// and shape a Python tuple.
func NPY[T float32 | float64 | uint16 | int32](kind, shape string, values []T) []byte {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': %s, }\n", kind, shape)
	content := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))
	content, _ = binary.Append(append(content, header...), binary.LittleEndian, values) // these types always encode
	return content
}
