package cell

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/janpfeifer/gonb/gonbui/protocol"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/base/texttable"
	"github.com/caplab/caplab/internal/view/seeds"
	"github.com/caplab/caplab/lib/track"
)

// Keep gives runs a label, by which the cells of its notebook get them, after a restart too.
func Keep(label string, runs ...*track.Run) {
	path, kept := readKept()
	if path == "" {
		Check(errors.New("cell.Keep works only in a notebook"))
	}
	kept[label] = []string{}
	for _, run := range runs {
		kept[label] = append(kept[label], run.Dir)
	}
	Check(fileio.WriteJSON(path, kept))
}

// Runs returns the runs that were kept under each label. Any other label is
// taken for a run's id or folder, or for a name, which means all its seeds. It
// ends the cell if there is no such run, or if unlike runs share the name.
func Runs(labels ...string) (runs []*track.Run) {
	for _, label := range labels {
		runs = append(runs, Must(labelled(label))...)
	}
	return runs
}

// Run is [Runs] for a label that stands for one run.
func Run(label string) *track.Run {
	runs := Runs(label)
	if len(runs) != 1 {
		Check(fmt.Errorf("%q stands for %d runs; use cell.Runs, or give one run's id", label, len(runs)))
	}
	return runs[0]
}

func labelled(label string) (runs []*track.Run, err error) {
	store := track.Open("")
	_, kept := readKept()
	dirs, ok := kept[label]
	for _, dir := range dirs {
		run, err := store.Find(dir)
		if err != nil {
			return nil, fmt.Errorf("run the cell with cell.Keep(%q, …) again: %w", label, err)
		}
		runs = append(runs, run)
	}
	if ok {
		return runs, nil
	}
	runs, others, err := seeds.NewFinder(store).Named(label)
	switch {
	case err != nil && fileio.Exists(label):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("this notebook has kept nothing as %q; run the cell with cell.Keep(%[1]q, …) first, or give a run's id or name", label)
	case others > 0:
		return nil, fmt.Errorf("%d runs have the name %q, and this notebook has kept none; run the cell with cell.Keep(%[2]q, …), or give an id, such as the latest's: %s",
			len(runs)+others, label, runs[len(runs)-1].ID)
	}
	for _, run := range runs {
		if warning := run.Unfinished(); warning != "" {
			progress.Logger(os.Stderr).Warn(texttable.Plain(warning))
		}
	}
	return runs, nil
}

// readKept returns the folders of runs by label, and the file among the runs that holds this notebook's.
func readKept() (path string, kept map[string][]string) {
	if os.Getenv(protocol.GONB_TMP_DIR_ENV) == "" {
		return "", nil
	}
	// Jupyter names the notebook. Under any other program, a folder's notebooks share their labels.
	notebook := []string{Must(os.Getwd()), filepath.Base(os.Getenv("JPY_SESSION_NAME"))}
	path = filepath.Join(track.Open("").Dir(), ".kept", Must(cache.Key(notebook))[:16]+".json")
	kept, err := fileio.ReadJSON[map[string][]string](path)
	if errors.Is(err, fs.ErrNotExist) {
		return path, map[string][]string{}
	}
	return path, Must(kept, err)
}
