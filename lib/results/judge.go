package results

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// A System is a source of captions: a run, or else a file of predictions.
type System struct {
	Run  *track.Run
	Path string
}

// A Judge scores systems under one set of rules. Files need Refs, and all else may be left out.
type Judge struct {
	// Refs is a data set's folder or captions file. A run has its own references.
	Refs string
	// Drafts is data.drafts for the references.
	Drafts string
	// These name fields of the predictions and of the references, where several could be read.
	ImageField, CaptionField, RefsImageField, RefsCaptionField string
	// Split is the one to score. Empty means test, or val if some system has only that.
	Split string
	// Score has the protocol and the metrics, where they are not a run's own or the defaults.
	Score experiment.Score
	// Human also scores the references against each other.
	Human bool
	// Options turns settings into options. It is lab.Lab's ScoreOptions, for the metrics that need a network.
	Options func(experiment.Score) (score.Options, error)

	references *references
}

// Scored is a system's evaluation, and what was found on the way to it.
type Scored struct {
	*Evaluation
	Unmatched score.Unmatched `json:"unmatched,omitzero"`
	Human     *Evaluation     `json:"human,omitempty"`
}

// Judge scores one system.
func (j *Judge) Judge(ctx context.Context, system System) (Scored, error) {
	all, err := j.scoreOnOneSplit(ctx, []System{system})
	if err != nil {
		return Scored{}, err
	}
	s := all[0]
	if s.Warnings = slices.Concat(j.references.warnings(), s.Warnings, s.Caveats()); !j.Human {
		return s, nil
	}
	options, err := j.options(ctx, system.Run)
	if err == nil {
		s.Human, err = s.Evaluation.Human(ctx, options)
	}
	return s, err
}

// Compare scores the systems on one split, and tests each against the first.
func (j *Judge) Compare(ctx context.Context, systems []System) (Comparison, error) {
	all, err := j.scoreOnOneSplit(ctx, systems)
	if err != nil {
		return Comparison{}, err
	}
	var entries []Entry
	warnings := j.references.warnings()
	for i, name := range systemNames(systems) {
		for _, warning := range all[i].Warnings {
			warnings = append(warnings, name+": "+warning)
		}
		entries = append(entries, Entry{Name: name, Run: systems[i].Run, Evaluation: all[i].Evaluation})
	}
	c := Compare(entries)
	if c.Warnings = append(warnings, c.Warnings...); !j.Human {
		return c, nil
	}
	options, err := j.options(ctx, systems[0].Run)
	if err == nil {
		err = c.AddHuman(ctx, options)
	}
	return c, err
}

// systemNames are runs' names and files' base names, lengthened where two are alike.
func systemNames(systems []System) []string {
	named := make([]*track.Run, len(systems))
	for i, s := range systems {
		if named[i] = s.Run; s.Run == nil {
			named[i] = &track.Run{Name: filepath.Base(s.Path), ID: "in " + filepath.Dir(s.Path)}
		}
	}
	return track.Labels(named)
}

func (j *Judge) rescores() bool { return j.Score.Protocol != "" || j.Score.Metrics != nil }

// scoreRun scores a run's own captions of a split.
func (j *Judge) scoreRun(ctx context.Context, run *track.Run, split string) (s Scored, err error) {
	options, err := j.options(ctx, run)
	if err != nil {
		return s, err
	}
	own, err := Of(run, split)
	switch {
	case err != nil:
		return s, err
	case j.Refs != "":
		m, err := j.references.match(own.Items)
		if err == nil {
			s, err = m.evaluate(ctx, options)
		}
		if err != nil {
			return s, fmt.Errorf("run %s: %w", run.ID, err)
		}
		s.Source = own.Source
		s.Source.Score, s.Source.Scoring = nil, ""
	case j.rescores():
		s.Evaluation, err = own.Rescore(ctx, options)
	default:
		s.Evaluation = own
	}
	return s, err
}

// scoreFile scores a file of predictions, and keeps to the judge's split if the references have one.
func (j *Judge) scoreFile(ctx context.Context, path string) (Scored, error) {
	m, options, err := j.matchFile(ctx, path)
	if err != nil {
		return Scored{}, err
	}
	if j.Split != "" && !j.references.Drawn {
		if m.items = j.references.bySplit(m.items)[j.Split]; m.items == nil {
			return Scored{}, fmt.Errorf("%s has none of the %s images of %s", path, j.Split, j.Refs)
		}
	}
	s, err := m.evaluate(ctx, options)
	if err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// options returns how a run, or a file if that is nil, is scored. It reads the references if there are any.
func (j *Judge) options(ctx context.Context, run *track.Run) (options score.Options, err error) {
	e := experiment.Default()
	if run != nil {
		if e, err = Settings(run); err != nil {
			return options, err
		}
	}
	e.Score.Protocol = cmp.Or(j.Score.Protocol, e.Score.Protocol)
	if j.Score.Metrics != nil {
		e.Score.Metrics = j.Score.Metrics
	}
	if j.Options != nil {
		options, err = j.Options(e.Score)
	} else {
		options.Protocol = score.Protocol(e.Score.Protocol)
		options.Metrics, err = e.Score.Selected()
	}
	switch {
	case err != nil:
	case j.Refs != "":
		if j.references == nil {
			j.references, err = j.readReferences(ctx, options.NeedsReferences())
		}
		if err == nil {
			options.Images = j.references.Files()
		}
	case run != nil && (j.rescores() || j.Human) && slices.Contains(options.Metrics, score.SigLIPScore):
		var data *dataset.Dataset // which has the images that a run does not hold
		if data, err = dataset.LoadContext(ctx, e.Reading()); err == nil {
			options.Images = data.Files()
		}
	}
	return options, err
}
