package track

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/base/fileio"
)

// Remove deletes the runs that refs mean, as in [Store.Find], and returns their
// folders. It deletes none if one of them is live or lies outside the store. A
// damaged run can be removed by its id.
func (s Store) Remove(refs ...string) (removed []string, err error) {
	var dirs []string
	for _, ref := range refs {
		dir, err := s.removable(ref)
		if err != nil {
			return nil, err
		}
		if slices.Contains(dirs, dir) {
			continue
		}
		lock, err := lockRun(dir) // held to the end, so that nothing resumes it meanwhile
		if err != nil {
			return nil, fmt.Errorf("cannot remove %s: %w", ref, err)
		}
		defer lock.Close()
		dirs = append(dirs, dir)
	}
	// A run leaves the store in one step, so a kill cannot leave half of it
	// listed. What that leaves in the bin goes with the next removal.
	bin := filepath.Join(s.dir, ".removed")
	for _, dir := range dirs {
		if err := os.MkdirAll(bin, 0o755); err != nil {
			return removed, err
		}
		if err := os.Rename(dir, filepath.Join(bin, rand.Text())); err != nil {
			return removed, err
		}
		removed = append(removed, dir)
	}
	return removed, os.RemoveAll(bin)
}

func (s Store) removable(ref string) (string, error) {
	// What cannot be read must at least look like a run, and not just have a run.json.
	if dir := filepath.Join(s.dir, ref); s.hasFolder(ref) && fileio.Exists(filepath.Join(dir, tagsFile)) && fileio.Exists(filepath.Join(dir, logFile)) {
		return filepath.Abs(dir)
	}
	run, err := s.Find(ref)
	if err != nil {
		return "", err
	}
	runs, _ := s.List() // a damaged run has no name
	if later := slices.IndexFunc(runs, func(other *Run) bool { return other.Name == ref && other.Created.After(run.Created) }); later >= 0 && run.ID != ref {
		return "", fmt.Errorf("%q means the finished run %s, and a later one, %s, is %s; give the id of the one to remove", ref, run.ID, runs[later].ID, runs[later].Status)
	}
	if inside, err := filepath.Abs(filepath.Join(s.dir, filepath.Base(run.Dir))); err != nil || inside != run.Dir {
		return "", fmt.Errorf("%s is not in %s, and only runs there are removed", run.Dir, s.dir)
	}
	return run.Dir, nil
}
