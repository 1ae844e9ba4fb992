package seeds

import (
	"slices"

	"github.com/caplab/caplab/lib/track"
)

// Named returns the runs that ref means where several may be shown. An id or a
// folder means one run. A name means the latest run that has it and that run's
// other seeds, the oldest first; others counts the runs that only share the name.
//
// A seed under another name belongs if it shares a tag, as does a sweep's trial
// that had been trained before the sweep.
func Named(store track.Store, ref string) (runs []*track.Run, others int, err error) {
	latest, err := store.Find(ref)
	if err != nil {
		return nil, 0, err
	} else if latest.Name != ref || latest.ID == ref {
		return []*track.Run{latest}, 0, nil
	}
	all, _ := store.List() // a damaged run is named where runs are listed
	wanted, seed := family(latest)
	bySeed := map[string]*track.Run{seed: latest}
	for _, run := range slices.Backward(all) {
		tagged := slices.ContainsFunc(run.Tags, func(tag string) bool { return slices.Contains(latest.Tags, tag) })
		if run.Name != ref && !tagged || run.ID == latest.ID {
			continue
		}
		if own, seed := family(run); own == wanted && bySeed[seed] == nil {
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
