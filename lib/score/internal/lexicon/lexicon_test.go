package lexicon

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fetch"
	"github.com/caplab/caplab/internal/testenv"
)

// testIndex has its archive already in an empty cache, and counts its builds.
func testIndex(t *testing.T) (x Index, path string, builds *int) {
	t.Helper()
	root := t.TempDir()
	t.Setenv(cache.Env, root)
	testenv.Write(t, root, "downloads/words.zip", "")
	builds = new(int)
	x = Index{Title: "words", File: "words.index", Archive: fetch.WheelSpec{Filename: "words.zip", SHA256: fmt.Sprintf("%x", sha256.Sum256(nil))}}
	x.Build = func(context.Context, string) ([]Rows, error) {
		*builds++
		return ToRows([]Entries{{}, {"a": {9, 2, 9, 5}, "a b": nil, "a c": {1}, "ab": {3}}}), nil
	}
	return x, filepath.Join(root, "metrics", x.File), builds
}

func mustLoad(t *testing.T, x Index) []*Table {
	t.Helper()
	loaded.Clear() // As in a new process.
	tables, err := x.Load(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return tables
}

func TestLookUp(t *testing.T) {
	x, _, _ := testIndex(t)
	tables := mustLoad(t, x)
	if _, ok := tables[0].Get("a"); ok {
		t.Error("an empty table has a key")
	}
	table := tables[1]
	list, _ := table.Get("a")
	if got := list.AppendTo(nil); !slices.Equal(got, []uint32{2, 5, 9}) {
		t.Errorf("list %v", got)
	}
	for n := range uint32(11) {
		if _, found := list.Seek(n); found != (n == 2 || n == 5 || n == 9) {
			t.Errorf("Seek(%d) = %v", n, found)
		}
	}
	for key, want := range map[string]bool{"": false, "a ": false, "a b": true, "ab": true, "z": false} {
		if _, ok := table.Get(key); ok != want {
			t.Errorf("Get(%q) = %v", key, ok)
		}
	}
	if got := table.Narrow(table.All(), "a "); got != (Range{1, 3}) {
		t.Errorf("range %v", got)
	}
}

func TestIndexIsBuiltOnceAndAgainIfDamaged(t *testing.T) {
	x, path, builds := testIndex(t)
	mustLoad(t, x)
	mustLoad(t, x)
	if *builds != 1 {
		t.Fatalf("built %d times", *builds)
	}
	sound, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	flipped := slices.Clone(sound)
	flipped[len(flipped)/2] ^= 1
	for i, damaged := range [][]byte{nil, sound[:len(sound)/2], flipped} {
		testenv.Write(t, filepath.Dir(path), x.File, damaged)
		if _, ok := mustLoad(t, x)[1].Get("ab"); !ok || *builds != 2+i {
			t.Errorf("damage %d: found %v after %d builds", i, ok, *builds)
		}
	}
}

func TestFailedBuildLeavesNoIndex(t *testing.T) {
	x, path, _ := testIndex(t)
	x.Build = func(context.Context, string) ([]Rows, error) { return nil, errors.New("not a zip") }
	if _, err := x.Load(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "words.zip") {
		t.Errorf("error %v does not name the archive", err)
	}
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the index: %v", err)
	}
}
