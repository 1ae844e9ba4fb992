package seeds

import (
	"path/filepath"
	"slices"
	"sync"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/lib/track"
)

// A Finder looks up runs by name. It reads the store once, however many names it is asked.
type Finder struct {
	store    track.Store
	runs     func() []*track.Run
	families map[*track.Run][2]string
}

// NewFinder returns one that has yet to read the store.
func NewFinder(store track.Store) *Finder {
	return &Finder{store, sync.OnceValue(func() []*track.Run {
		all, _ := store.List() // a damaged run is named where runs are listed
		return all
	}), map[*track.Run][2]string{}}
}

func (f *Finder) family(run *track.Run) (digest, seed string) {
	if _, known := f.families[run]; !known {
		digest, seed = family(run)
		f.families[run] = [2]string{digest, seed}
	}
	return f.families[run][0], f.families[run][1]
}

// find is [track.Store.Find], which for a name would read the store again.
func (f *Finder) find(ref string) (*track.Run, error) {
	if ref != "" && !fileio.Exists(filepath.Join(f.store.Dir(), ref)) {
		if run, _ := track.Named(f.runs(), ref); run != nil {
			return run, nil
		}
		for _, run := range slices.Backward(f.runs()) { // several that are unfinished may be seeds, which can be shown together
			if run.Name == ref {
				return run, nil
			}
		}
	}
	return f.store.Find(ref)
}

// Named returns the runs that ref means where several may be shown. An id or a
// folder means one run. A name means the latest finished run that has it and that run's
// finished seeds, the oldest first; others counts the runs that only share the name.
//
// A seed under another name belongs if it shares a tag, as does a sweep's trial
// that had been trained before the sweep.
func (f *Finder) Named(ref string) (runs []*track.Run, others int, err error) {
	latest, err := f.find(ref)
	if err != nil {
		return nil, 0, err
	} else if latest.Name != ref || latest.ID == ref {
		return []*track.Run{latest}, 0, nil
	}
	wanted, seed := f.family(latest)
	bySeed := map[string]*track.Run{seed: latest}
	for _, run := range slices.Backward(f.runs()) {
		tagged := slices.ContainsFunc(run.Tags, func(tag string) bool { return slices.Contains(latest.Tags, tag) })
		if run.Name != ref && !tagged || run.ID == latest.ID || latest.Status == track.Finished && run.Status != track.Finished {
			continue
		}
		if own, seed := f.family(run); own == wanted && bySeed[seed] == nil {
			bySeed[seed] = run
		} else if run.Name == ref {
			others++
		}
	}
	for _, run := range bySeed {
		runs = append(runs, run)
	}
	slices.SortFunc(runs, func(a, b *track.Run) int { return a.Created.Compare(b.Created) })
	return runs, others, nil
}
