package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/advice"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/internal/run/stored"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/track"
)

// A Round is a model that has drafted. The first is the one that the others start from.
type Round struct {
	Number int `json:"number"`
	// Model is its name in reviews.jsonl, and Source what [lab.Lab.Load] takes.
	Model  string `json:"model"`
	Source string `json:"source"`
}

func roundOf(number int, run *track.Run) Round {
	dir, _ := filepath.Abs(run.Dir) // it has just been read, so there is a working folder
	return Round{Number: number, Model: fmt.Sprintf("%s (%s)", run.Name, run.ID), Source: dir}
}

// Label is what a sentence calls it.
func (r Round) Label() string {
	if r.Number == 0 {
		return "the first model"
	}
	return fmt.Sprint("round ", r.Number)
}

// Rounds returns them all, from the first model to the latest.
func (r *Review) Rounds() []Round {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.rounds)
}

// Latest is the round that drafts.
func (r *Review) Latest() Round {
	rounds := r.Rounds()
	return rounds[len(rounds)-1]
}

// historyFile has a line for each change of a folder's options, and for each round.
const historyFile = ".caplab.rounds"

type event struct {
	Options
	Served bool `json:"served,omitempty"`
	// Run is a round's folder.
	Run string `json:"run,omitempty"`
}

func (r *Review) remember(ctx context.Context, run string) error {
	log, err := fileio.OpenLog(ctx, filepath.Join(r.dir, historyFile))
	if err != nil {
		return err
	}
	return errors.Join(fileio.Append(log, event{Options: r.options, Served: r.served, Run: run}), log.Close())
}

// recall lays options over those that the folder remembers, and finds the rounds that were trained from their model. It reports whether they changed.
func (r *Review) recall(given Options) (changed bool, err error) {
	history, err := fileio.ReadLog[event](filepath.Join(r.dir, historyFile))
	if err != nil {
		return false, fmt.Errorf("%w; deleting it forgets the rounds, and no review", err)
	}
	before := event{Options: Options{Model: DefaultModel}}
	if len(history) > 0 {
		before = history[len(history)-1]
	}
	if given.Server.URL != "" && given.Model == "" && !before.Served {
		return false, fmt.Errorf("a server needs the name of its model; give it with %s", advice.For("--model NAME", "Options.Model"))
	}
	r.served = given.Server.URL != "" || before.Served && given.Model == ""
	r.options = Options{Model: cmp.Or(given.Model, before.Model), Recipe: cmp.Or(given.Recipe, before.Recipe), Set: overlay(before.Set, given.Set)}
	if fileio.IsFile(r.options.Recipe) {
		r.options.Recipe, _ = filepath.Abs(r.options.Recipe)
	}
	first, err := r.firstRound()
	if err != nil {
		return false, err
	}
	r.options.Model, r.rounds = first.Source, []Round{first}
	for _, e := range history {
		if e.Run == "" || e.Model != first.Source {
			continue
		}
		run, err := track.ReadRun(e.Run)
		if err != nil { // the runs folder may have moved
			run, err = r.lab.Store().Find(filepath.Base(e.Run))
		}
		if err != nil {
			progress.Logger(r.lab.Status).Warn(fmt.Sprintf("a round is left out, since its run is gone from %s", e.Run))
			continue
		}
		r.rounds = append(r.rounds, roundOf(len(r.rounds), run))
	}
	r.settings, err = r.experiment("your-own")
	changed, r.options.Server = !reflect.DeepEqual(r.options, before.Options) || r.served != before.Served, given.Server
	return changed, err
}

func (r *Review) firstRound() (Round, error) {
	name := r.options.Model
	if r.served {
		return Round{Model: name, Source: name}, nil
	}
	run, err := r.lab.FindModel(name, lab.Server{})
	switch {
	case err != nil:
		return Round{}, fmt.Errorf("cannot draft with %s: %w", name, err)
	case run != nil:
		return roundOf(0, run), nil
	case fileio.IsDir(name):
		name, err = filepath.Abs(name)
	}
	return Round{Model: stored.LastName(name), Source: name}, err
}

// overlay returns the overrides of before that given has no other value for, and then those.
func overlay(before, given []string) []string {
	kept := slices.DeleteFunc(slices.Clone(before), func(old string) bool {
		return slices.ContainsFunc(given, func(override string) bool { return keyOf(override) == keyOf(old) })
	})
	return slices.Concat(kept, given)
}

func keyOf(override string) string {
	key, _, _ := strings.Cut(override, "=")
	return strings.TrimSpace(key)
}

// experiment returns the next round's. usual is its recipe for a pretrained captioner, unless the options name one.
func (r *Review) experiment(usual string) (e experiment.Experiment, err error) {
	set := slices.Concat([]string{"name=" + r.NextName(), "tags=review"}, r.options.Set, []string{"data.dir=" + r.dir})
	start := r.options.Model
	if r.served {
		start = DefaultModel
	}
	run, err := r.lab.FindModel(start, lab.Server{})
	if err != nil {
		return e, err
	} else if run == nil {
		return experiment.Load(cmp.Or(r.options.Recipe, usual), append([]string{"model.name=" + start}, set...)...)
	}
	own, err := results.Settings(run)
	if err != nil {
		return e, err
	} else if own.Model.Name == "" {
		usual = "your-own-small"
	}
	if e, err = experiment.Load(cmp.Or(r.options.Recipe, usual)); err != nil {
		return e, err
	}
	e.Model, e.LoRA, e.Encoder, e.Decoder, e.Search = own.Model, own.LoRA, own.Encoder, own.Decoder, own.Search
	if e.Data.PromptField = own.Data.PromptField; !results.IsBaseline(run) {
		e.Train.Init = run.Dir
	}
	return e, e.Set(set...)
}

// NextName is that of the next round's run.
func (r *Review) NextName() string {
	return fmt.Sprintf("%.100s-round-%d", strings.ToValidUTF8(filepath.Base(r.dir), ""), len(r.Rounds()))
}

// load returns a round's model under today's rules and prompt, whatever it was trained with.
func (r *Review) load(ctx context.Context, round Round) (*lab.Captioner, error) {
	plain := r.settings
	plain.Search = experiment.Search{}
	asItIs := round.Number == 0 && r.settings.Train.Init == ""
	if plain.Model.Prompt = ""; asItIs {
		plain.Model.Revision, plain.Model.Tiles, plain.Model.Detail, plain.Data.MaxWords = "", 0, "", 0
	}
	cleared := slices.DeleteFunc(slices.Clone(r.options.Set), func(override string) bool { return !strings.HasPrefix(keyOf(override), "search.") })
	if r.served && round.Number == 0 {
		if r.options.Server.URL == "" {
			return nil, model.NoAddress(round.Model)
		}
		asked := []string{"model.prompt=" + r.settings.Model.Prompt}
		return r.lab.Pretrained(ctx, round.Source, lab.Options{Set: slices.Concat(asked, cleared, r.Rules()), Server: r.options.Server})
	}
	set := append(cleared, r.settings.Overrides(plain)...)
	switch search := r.settings.Search; { // a model that has not been trained has no neighbours
	case asItIs && search.ByFit():
		set = append(set, "search.rerank=fit")
	case asItIs && search.ByNeighbours():
		set = append(set, "search.rerank=none")
	}
	return r.lab.Load(ctx, round.Source, lab.Options{Set: set})
}

// leastToTrain leaves one photo to learn from, and one to choose the best epoch.
const leastToTrain = 2

// Train tunes the first model on all that is approved and not held out, as an ordinary run. That model then drafts.
// If nothing has been approved since the latest round, it returns that.
func (r *Review) Train(ctx context.Context) (Round, error) {
	if !r.training.TryLock() {
		return Round{}, errors.New("a round is already being trained")
	}
	defer r.training.Unlock()
	if err := r.Scan(ctx); err != nil {
		return Round{}, err
	} else if c := r.Counts(); c.Approved-c.HeldOut < leastToTrain {
		return Round{}, fmt.Errorf("training needs at least %d approved photos that are not held out, and there are %d; about 20 are enough to show a style", leastToTrain, c.Approved-c.HeldOut)
	}
	device, err := r.lab.OpenDevice(ctx)
	if err != nil {
		return Round{}, err
	}
	usual := "your-own"
	if device.IsCPU() {
		usual = "quick"
	}
	e, err := r.experiment(usual)
	if err != nil {
		return Round{}, err
	}
	if err := r.drafter.release(ctx); err != nil {
		return Round{}, err
	}
	run, err := r.lab.Train(ctx, e)
	if err != nil {
		return Round{}, err
	}
	latest := r.Latest()
	round := roundOf(latest.Number+1, run)
	if latest.Model == round.Model {
		return latest, nil
	} else if err := r.remember(ctx, round.Source); err != nil {
		return Round{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rounds = append(r.rounds, round)
	r.drafter.interrupt()
	return round, nil
}
