package cell

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/janpfeifer/gonb/gonbui/protocol"

	"github.com/caplab/caplab/internal/durable"
	"github.com/caplab/caplab/lib/track"
)

// Keep gives runs a label, by which later cells get them until the kernel restarts.
func Keep(label string, runs ...*track.Run) {
	path, kept := readKept()
	if path == "" {
		Check(errors.New("cell.Keep works only in a notebook"))
	}
	kept[label] = []string{}
	for _, run := range runs {
		kept[label] = append(kept[label], run.Dir)
	}
	Check(durable.WriteJSON(path, kept))
}

// Runs returns the runs that were kept under each label. Any other label is
// taken for a run's id, name or folder. It ends the cell if there is no such run.
func Runs(labels ...string) (runs []*track.Run) {
	_, kept := readKept()
	for _, label := range labels {
		refs, ok := kept[label]
		if !ok {
			refs = []string{label}
		}
		for _, ref := range refs {
			run, err := track.Open("").Find(ref)
			if err != nil {
				Check(fmt.Errorf("run the cell that keeps %q first: %w", label, err))
			}
			runs = append(runs, run)
		}
	}
	return runs
}

// Run is [Runs] for a label that stands for one run.
func Run(label string) *track.Run {
	runs := Runs(label)
	if len(runs) != 1 {
		Check(fmt.Errorf("%q stands for %d runs; use cell.Runs", label, len(runs)))
	}
	return runs[0]
}

// readKept returns the folders of runs by label, and the kernel's file that holds them.
func readKept() (path string, kept map[string][]string) {
	dir := os.Getenv(protocol.GONB_TMP_DIR_ENV)
	if dir == "" {
		return "", nil
	}
	path = filepath.Join(dir, "caplab-kept.json")
	kept, err := durable.ReadJSON[map[string][]string](path)
	if errors.Is(err, fs.ErrNotExist) {
		return path, map[string][]string{}
	}
	return path, Must(kept, err)
}
