package lab_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// A user does things at random, and keeps notes that owe nothing to the runs' own records.
type user struct {
	t      *testing.T
	random *rand.Rand
	lab    lab.Lab
	photos *photos
	next   int // the number of the next new picture

	ids     []string
	learned map[string]map[int]bool       // by run: the pictures that it or its parents trained on
	scores  map[string]map[string]float64 // by run and split, as they first were
	checked map[string]bool               // evaluations, by run and key
}

func TestWhateverAUserDoesScoresStayAndNothingLeaks(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			l, _ := newLab(t)
			u := &user{t: t, random: rand.New(rand.NewPCG(seed, 16)), lab: l, photos: newPhotos(t, 0, 20), next: 20,
				learned: map[string]map[int]bool{}, scores: map[string]map[string]float64{}, checked: map[string]bool{}}
			actions := slices.Concat([]func(){u.sweep}, slices.Repeat([]func(){u.train, u.compare}, 2), slices.Repeat([]func(){u.edit, u.evaluate}, 8))
			u.random.Shuffle(len(actions), func(i, j int) { actions[i], actions[j] = actions[j], actions[i] })
			for _, action := range append([]func(){u.train}, actions...) {
				action()
				u.check()
			}
			require.Greater(t, len(u.checked), len(u.scores), "some evaluations were not a run's own")
		})
	}
}

func pick[T any](u *user, choices ...T) T { return choices[u.random.IntN(len(choices))] }

func (u *user) run() *track.Run { return find(u.t, u.lab, pick(u, u.ids...)) }

// allow passes over the one refusal that random data can bring about.
func (u *user) allow(err error) {
	if err != nil {
		require.ErrorContains(u.t, err, "the model was trained on all")
	}
}

func (u *user) note(e experiment.Experiment, runs ...*track.Run) {
	data, err := dataset.Load(e.Data)
	require.NoError(u.t, err)
	require.NoError(u.t, data.Verify(u.t.Context(), nil))
	for _, run := range runs {
		if run == nil || u.learned[run.ID] != nil {
			continue
		}
		learned := map[int]bool{}
		maps.Copy(learned, u.learned[e.Train.Init])
		for _, image := range data.Split(dataset.Train) {
			learned[u.photos.pictures[image.ID]] = true
		}
		u.ids, u.learned[run.ID] = append(u.ids, run.ID), learned
	}
}

func (u *user) train() {
	e := u.photos.experiment(pick(u, "score.splits=val", "score.splits=val,test"), pick(u, "search.beam=1", "search.beam=2"), pick(u, "data.split_seed=0", "data.split_seed=1"))
	if len(u.ids) > 0 && u.random.IntN(3) > 0 {
		e.Train.Init = u.run().ID
	}
	run, err := u.lab.Train(u.t.Context(), e)
	u.allow(err)
	u.note(e, run)
}

func (u *user) sweep() {
	e := u.photos.experiment()
	runs, err := u.lab.Sweep(u.t.Context(), e, experiment.Sweep{Vary: []string{"search.beam=1,2"}})
	require.NoError(u.t, err)
	u.note(e, runs...)
}

func (u *user) evaluate() {
	options := pick(u, lab.Options{}, lab.Options{}, lab.Options{Data: u.photos.dir}, lab.Options{Checkpoint: "last"},
		lab.Options{Set: []string{"search.max_words=2"}}, lab.Options{Set: []string{"score.protocol=nltk"}}, lab.Options{Set: []string{"data.split_seed=7"}})
	_, err := u.lab.Evaluate(u.t.Context(), u.run(), pick(u, "", "val", "test"), options)
	u.allow(err)
}

func (u *user) edit() {
	p := u.photos
	name := pick(u, p.names()...)
	u.next += 6
	switch u.random.IntN(6) {
	case 0:
		p.add(u.next-6, u.next)
	case 1:
		p.put(fmt.Sprint("copy", u.next, ".png"), p.pictures[name])
	case 2:
		p.put(fmt.Sprint("renamed", u.next, ".png"), p.pictures[name])
		p.remove(name)
	case 3:
		p.put(name, p.pictures[pick(u, p.names()...)])
	case 4:
		p.remove(name)
	case 5:
		p.caption(name, "another red thing")
	}
}

func (u *user) compare() {
	var entries []results.Entry
	for _, run := range []*track.Run{u.run(), u.run()} {
		own, err := results.Of(run, "val")
		require.NoError(u.t, err)
		entries = append(entries, results.Entry{Name: run.ID, Run: run, Evaluation: own})
	}
	rows := results.Compare(entries).Rows
	if difference, tested := rows[1].Differences[score.CIDEr]; tested {
		require.Equal(u.t, rows[0].Images, rows[1].Images)
		require.InDelta(u.t, rows[1].Scores[score.CIDEr]-rows[0].Scores[score.CIDEr], difference.Delta, 5e-4)
	}
}

func (u *user) check() {
	for _, id := range u.ids {
		run := find(u.t, u.lab, id)
		for _, split := range []string{"val", "test"} {
			key := id + " " + split
			if u.scores[key] == nil && run.Scores[split] == nil {
				continue
			} else if u.scores[key] == nil {
				u.scores[key] = run.Scores[split]
			}
			require.Equal(u.t, u.scores[key], run.Scores[split], key)
			own, err := results.Of(run, split)
			require.NoError(u.t, err)
			require.Equal(u.t, u.scores[key]["bleu1"], own.Scores[score.BLEU1], key)
		}
		all, err := results.List(run.Dir)
		require.NoError(u.t, err)
		for _, evaluation := range all {
			if !u.checked[id+evaluation.Key] { // it is new, so the names still mean what they did
				u.checked[id+evaluation.Key] = true
				for name := range evaluation.PerImage {
					require.False(u.t, u.learned[id][u.photos.pictures[name]], "run %s trained on %s, and %s scores it", id, name, evaluation.Key)
				}
			}
		}
	}
}
