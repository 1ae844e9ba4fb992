package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caplab/caplab/internal/view/seeds"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

func whereFlag(cmd *cobra.Command, into *string) {
	cmd.Flags().StringVar(into, "where", "", "only the runs for which an `expression` over settings, tags and scores holds")
}

// findRun returns the run that ref means. RUN@KEY is that run showing another of its evaluations.
func (a *app) findRun(ref string) (*track.Run, error) {
	run, err := a.lab.Store().Find(ref)
	if at := strings.LastIndex(ref, "@"); err != nil && at > 0 {
		if run, err = a.lab.Store().Find(ref[:at]); err == nil {
			run, err = results.Pick(run, ref[at+1:])
		}
	}
	if err == nil {
		a.warnIfUnfinished(run)
	}
	return run, err
}

func (a *app) warnIfUnfinished(runs ...*track.Run) {
	for _, run := range runs {
		if warning := run.Unfinished(); warning != "" {
			a.warn(warning)
		}
	}
}

// findSeeds is findRun for a command that shows several runs, where a name means all its seeds.
func (a *app) findSeeds(ref string) ([]*track.Run, error) {
	if a.finder == nil {
		a.finder = seeds.NewFinder(a.lab.Store())
	}
	runs, others, err := a.finder.Named(ref)
	if err != nil {
		run, err := a.findRun(ref)
		return []*track.Run{run}, err
	}
	a.warnIfUnfinished(runs...)
	if others > 0 {
		a.warn(fmt.Sprintf("%s means run %s and its seeds; older runs of that name that are left out: %d", ref, runs[len(runs)-1].ID, others))
	}
	return runs, nil
}

// findRuns returns the runs that refs name, each once, or all of them if there are no refs.
func (a *app) findRuns(refs []string) ([]*track.Run, error) {
	runs := []*track.Run{}
	if len(refs) == 0 {
		all, damaged := a.lab.Store().List()
		if damaged != nil {
			a.warn(damaged.Error())
		}
		return append(runs, all...), nil
	}
	for _, ref := range refs {
		named, err := a.findSeeds(ref)
		if err != nil {
			return nil, err
		}
		for _, run := range named {
			if i := slices.IndexFunc(runs, func(other *track.Run) bool { return other.ID == run.ID }); i < 0 {
				runs = append(runs, run)
			} else if runs[i].Name != run.Name {
				return nil, fmt.Errorf("%s and %s are one run; only compare sets its evaluations side by side", runs[i].Name, run.Name)
			}
		}
	}
	return runs, nil
}

// selectRuns is findRuns for a command that has --where.
func (a *app) selectRuns(refs []string, where string) ([]*track.Run, error) {
	runs, err := a.findRuns(refs)
	if err != nil {
		return nil, err
	}
	matching, err := track.Where(runs, where)
	if err != nil {
		return nil, fmt.Errorf("--where: %w", err)
	} else if len(matching) == 0 && len(runs) > 0 {
		return nil, fmt.Errorf("none of the %d runs matches --where", len(runs))
	}
	return matching, nil
}

// finished returns those of runs that have finished, and names the others.
func (a *app) finished(runs []*track.Run) []*track.Run {
	return slices.DeleteFunc(runs, func(run *track.Run) bool {
		if run.Status != track.Finished {
			a.warn(fmt.Sprintf("run %s (%s) is left out, as its status is %s", run.ID, run.Name, run.Status))
		}
		return run.Status != track.Finished
	})
}
