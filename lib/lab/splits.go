package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/caplab/caplab/internal/durable"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

// recall returns the run's manifest, or nil if that is lost.
//
// The first release kept none. Its runs get one here, from data that has their
// data's fingerprint: that at hand, if there is any, or else their own.
func (s stored) recall(ctx context.Context, atHand *corpus) (manifest, error) {
	path := filepath.Join(s.run.Dir, manifestFile)
	rows, err := durable.ReadParquet[manifestRow](path)
	if !errors.Is(err, fs.ErrNotExist) {
		return rows, err
	}
	data, found := s.trainingData(ctx, atHand)
	if !found {
		return nil, ctx.Err()
	}
	var inherited manifest
	for _, id := range s.details.Parents {
		parent, err := track.ReadRun(filepath.Join(filepath.Dir(s.run.Dir), filepath.Base(id)))
		if err != nil {
			s.warnUnknownTraining(id)
			continue
		}
		rows, err := s.recallParent(ctx, parent, &data)
		if err != nil {
			return nil, err
		}
		inherited = append(inherited, rows...)
	}
	rows = data.manifest(true, inherited)
	_ = durable.WriteParquet(path, rows) // in a folder that cannot be written, it is worked out each time
	return rows, nil
}

// trainingData looks for the data as it was when the run was made.
func (s stored) trainingData(ctx context.Context, atHand *corpus) (data corpus, found bool) {
	same := func(c corpus) bool {
		digest, err := c.digest()
		return err == nil && digest == s.run.DataFingerprint
	}
	if atHand != nil && same(*atHand) {
		return *atHand, true
	}
	quiet := &session{Lab: Lab{Status: io.Discard}, settings: s.own}
	data, err := quiet.readCorpus(ctx, func() (source, error) {
		if s.own.Data.Features != "" {
			return quiet.openSource(ctx)
		}
		return encoded{session: quiet}, nil // hashing files takes no encoder
	})
	return data, err == nil && same(data)
}

// recallParent returns the manifest of a run whose weights go into another.
func (s *session) recallParent(ctx context.Context, parent *track.Run, atHand *corpus) (manifest, error) {
	opened, err := s.open(parent, Options{})
	if err != nil {
		return nil, err
	}
	rows, err := opened.recall(ctx, atHand)
	if rows == nil && err == nil {
		s.warnUnknownTraining(parent.ID)
	}
	return rows, err
}

func (s *session) warnUnknownTraining(id string) {
	s.say("warning: run %s has no record of its training images, and its data is changed or gone, so they cannot be left out of scores", id)
}

// divide gives data the splits on which the run is to be scored, and returns
// the run's manifest. Those are the remembered splits, unless the user asked for others.
func (s stored) divide(ctx context.Context, data corpus) (manifest, error) {
	remembered, err := s.recall(ctx, &data)
	if err != nil {
		return nil, err
	}
	now, then := s.settings.Data, s.own.Data
	drawnAlike := slices.ContainsFunc(data.Images, func(image dataset.Image) bool { return image.Drawn }) && sameDraw(now, then)
	own := now == then && !s.otherData || drawnAlike && now.Dir == then.Dir
	switch {
	case remembered == nil && own:
		return nil, s.divideAsScored(data)
	case remembered == nil:
		s.warnUnknownTraining(s.run.ID)
	case own || drawnAlike && remembered.heldOutOf(data):
		s.divideAsRemembered(data, remembered)
	}
	return remembered, nil
}

// sameDraw reports whether two settings would divide one folder in the same way.
func sameDraw(now, then experiment.Data) bool {
	if lists := [3]string{now.TrainList, now.ValList, now.TestList}; lists != [3]string{} && lists != [3]string{then.TrainList, then.ValList, then.TestList} {
		return false
	}
	now.Dir, now.Source = then.Dir, then.Source
	return withoutFiles(now) == withoutFiles(then)
}

func (s stored) divideAsRemembered(data corpus, remembered manifest) {
	var kept []dataset.Image
	for i, row := range remembered.pair(data) {
		if row != nil {
			data.Images[i].Split = row.Split
			kept = append(kept, data.Images[i])
		}
	}
	if added := len(data.Images) - len(kept); added > 0 {
		s.say("run %s keeps its splits; images that are new or changed since, and so in none: %d", s.run.ID, added)
	}
	data.Images = kept
}

// divideAsScored serves a run with no manifest whose data has changed. Its own
// evaluations name the images that it is sure not to have trained on.
func (s stored) divideAsScored(data corpus) error {
	splits := map[string]string{}
	for split := range s.details.Evaluations {
		evaluation, err := results.Of(s.run, split)
		if err != nil {
			return err
		}
		for _, item := range evaluation.Items {
			splits[item.ID] = split
		}
	}
	for i, image := range data.Images {
		if split, scored := splits[image.ID]; scored {
			data.Images[i].Split = split
		} else if s.details.Evaluations[image.Split] != "" || image.Drawn && heldOut(image.Split) {
			data.Images[i].Split = ""
		}
	}
	s.say("warning: the data has changed since run %s, which has no record of its splits; of a split that is drawn, only the images that it was scored on can be used", s.run.ID)
	return nil
}

// leaveOutTrained takes out of val and test the images that the weights have learned from.
func (s *session) leaveOutTrained(data corpus, seen manifest) {
	if len(seen) == 0 {
		return
	}
	trainedOn := seen.trainedOn()
	for _, split := range []string{dataset.Val, dataset.Test} {
		before := len(data.Split(split))
		var left []string
		for i, image := range data.Images {
			if image.Split == split && trainedOn(data.row(image)) {
				data.Images[i].Split, left = "", append(left, image.ID)
			}
		}
		if data.trainedOn[split] = len(left); len(left) > 0 {
			s.say("warning: %d of the %d %s images are left out, since the model was trained on them; one is %s", len(left), before, split, left[0])
			s.lines = append(s.lines, fmt.Sprintf("left out of %s: %q", split, left))
		}
	}
}
