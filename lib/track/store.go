package track

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/suggest"
)

// A Store is a folder with a folder for each run.
type Store struct{ dir string }

// Open returns the store in dir, which is made when a run first needs it. An
// empty dir means CAPLAB_RUNS if that is set, and else "runs" in the project's
// root: the nearest folder at or above the working one that has a go.mod.
func Open(dir string) Store {
	return Store{cmp.Or(dir, os.Getenv("CAPLAB_RUNS"), filepath.Join(fileio.ProjectRoot(), "runs"))}
}

// Dir is the store's folder.
func (s Store) Dir() string { return s.dir }

// A Spec describes a new run. Only Name is needed; see [Run] for the fields.
type Spec struct {
	Name        string
	Tags        []string
	Fingerprint string
	Config      json.RawMessage
	Details     json.RawMessage
	Minimize    []string
	// Device is where the work is done, such as "cpu" or "cuda". A run that
	// names one has its use of the machine logged under "system/".
	Device          string
	DataFingerprint string
}

// Create starts a run. The caller must close its writer.
func (s Store) Create(spec Spec) (*Writer, error) {
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return nil, err
	}
	// The id is random, and the name is never part of a path. A leading letter
	// stops a spreadsheet from taking the id for a number.
	id := strings.ToLower(strings.TrimLeft(rand.Text(), "234567")[:8])
	dir, err := filepath.Abs(filepath.Join(s.dir, id))
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, err
	}
	// The folder is no run until it has run.json, which is written last.
	writer, err := start(dir, spec.Device, func() (*Run, error) {
		return &Run{
			Format: format, ID: id, Name: spec.Name, Dir: dir, Tags: spec.Tags, Created: time.Now().UTC(),
			Fingerprint: spec.Fingerprint, DataFingerprint: spec.DataFingerprint,
			Config: spec.Config, Details: spec.Details, Minimize: spec.Minimize,
		}, writeTags(dir, spec.Tags)
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return writer, nil
}

// List returns the runs, the oldest first. A run that cannot be read hides no
// other: List returns the rest, with an error that names it.
func (s Store) List() ([]*Run, error) {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry.Type().IsRegular() || entry.Name()[0] == '.' })
	runs, damage := make([]*Run, len(entries)), make([]error, len(entries))
	var readers sync.WaitGroup
	count := min(runtime.GOMAXPROCS(0), len(entries))
	for first := range count {
		readers.Go(func() {
			for i := first; i < len(entries); i += count {
				if runs[i], damage[i] = ReadRun(filepath.Join(s.dir, entries[i].Name())); errors.Is(damage[i], fs.ErrNotExist) {
					damage[i] = nil
				}
			}
		})
	}
	readers.Wait()
	runs = slices.DeleteFunc(runs, func(run *Run) bool { return run == nil })
	slices.SortFunc(runs, func(a, b *Run) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	return runs, errors.Join(append(damage, err)...)
}

// Find returns the run that ref means. In order, that is the run with this id,
// the one that [Named] gives, the one in this folder, the latest that was called so
// before it was renamed, or the only one whose id starts so.
func (s Store) Find(ref string) (*Run, error) {
	if ref == "" {
		return nil, errors.New("a run's id, name or folder is needed")
	}
	if s.hasFolder(ref) {
		return ReadRun(filepath.Join(s.dir, ref))
	}
	runs, damaged := s.List()
	if run, err := Named(runs, ref); run != nil || err != nil {
		return run, err
	}
	var prefixed []*Run
	var renamed *Run
	var known []string
	for _, run := range slices.Backward(runs) {
		if run.ID == ref {
			return run, nil
		}
		if strings.HasPrefix(run.ID, ref) {
			prefixed = append(prefixed, run)
		}
		if renamed == nil && slices.Contains(run.Former, ref) {
			renamed = run
		}
		known = append(known, run.Name, run.ID)
	}
	switch {
	case holdsRun(ref):
		return ReadRun(ref)
	case renamed != nil:
		return renamed, nil
	case len(prefixed) == 1:
		return prefixed[0], nil
	case len(prefixed) > 1:
		return nil, fmt.Errorf("%q starts the ids of %d runs, such as %s and %s; give more of it", ref, len(prefixed), prefixed[0].ID, prefixed[1].ID)
	case damaged != nil:
		return nil, fmt.Errorf("no run %q among those that can be read: %w", ref, damaged)
	case len(runs) == 0:
		return nil, fmt.Errorf("no run %q: %s holds no runs yet", ref, s.dir)
	}
	return nil, fmt.Errorf("no run %q in %s; did you mean %s?", ref, s.dir, suggest.Nearest(ref, known))
}

// Named returns the latest finished run with a name, among runs that are listed the oldest
// first. One that has not finished is meant only if no other has the name. It is nil if none has.
func Named(runs []*Run, name string) (*Run, error) {
	var unfinished []*Run
	for _, run := range slices.Backward(runs) {
		if run.Name == name && run.Status == Finished {
			return run, nil
		} else if run.Name == name {
			unfinished = append(unfinished, run)
		}
	}
	if len(unfinished) > 1 {
		return nil, fmt.Errorf("none of the %d runs named %q has finished; give one's id, such as the latest's, %s (%s)", len(unfinished), name, unfinished[0].ID, unfinished[0].Status)
	}
	return cmp.Or(unfinished...), nil
}

// hasFolder reports whether name is that of a run's folder in the store.
func (s Store) hasFolder(name string) bool {
	return name == filepath.Base(name) && name[0] != '.' && holdsRun(filepath.Join(s.dir, name))
}

func holdsRun(dir string) bool { return fileio.Exists(filepath.Join(dir, runFile)) }
