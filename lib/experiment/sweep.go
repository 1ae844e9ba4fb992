package experiment

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/cache"
)

const maxTrials = 10_000

var errTooManyTrials = fmt.Errorf("the sweep is over the limit of %d trials", maxTrials)

// A Sweep describes variants of an experiment. Unless Random or OneAtATime is
// set, they are every combination of the values in Vary.
type Sweep struct {
	// Vary has a setting's key and its values in each entry:
	//
	//	decoder.norm=pre,post
	//	model.prompt="Alt text, brief:",Hi   quotes keep a comma in a value
	//	decoder.layers=1..4                  both ends included
	//	decoder.dropout=0..0.5               with Random only
	//	train.learning_rate=log:1e-4..1e-2   with Random only; even on a log scale
	Vary []string
	// Seeds is how many seeds each variant is trained with, counting up from
	// the experiment's own. Zero means one.
	Seeds int
	// Random is how many variants to draw. The experiment's seed decides the
	// draws, and asking for more keeps the first ones.
	Random int
	// OneAtATime makes the variants the experiment itself, and then the
	// experiment with each value alone.
	OneAtATime bool
	// Tag is given to every trial. The default is "sweep-" and a hash, which
	// stays the same when Seeds or Random is raised.
	Tag string
}

// Trials returns the sweep's experiments, all valid and no two alike, and the
// tag that they share. Each is named after its values, and scored on the
// validation split alone. Every variant comes once before any has its next seed.
func (s Sweep) Trials(base Experiment) (trials []Experiment, tag string, err error) {
	if err := base.Validate(); err != nil {
		return nil, "", err
	}
	axes, err := s.axes(base)
	if err != nil {
		return nil, "", err
	}
	variants, err := s.variants(axes, base.Seed)
	seeds := max(s.Seeds, 1)
	if err != nil {
		return nil, "", err
	} else if seeds > maxTrials/len(variants) {
		return nil, "", errTooManyTrials
	}
	if tag, err = s.tag(base); err != nil {
		return nil, "", err
	}
	if base.Score.Splits = []string{"val"}; !slices.Contains(base.Tags, tag) {
		base.Tags = append(slices.Clip(base.Tags), tag)
	}
	distinct, err := makeVariants(base, variants, axes)
	if err != nil {
		return nil, "", err
	}
	for offset := range uint64(seeds) {
		for _, trial := range distinct {
			trial.Seed += offset
			trials = append(trials, trial)
		}
	}
	return trials, tag, nil
}

func (s Sweep) axes(base Experiment) (axes []axis, err error) {
	switch {
	case s.Seeds < 0 || s.Random < 0:
		return nil, errors.New("a sweep's number of seeds or of random variants cannot be negative")
	case s.Random > 0 && s.OneAtATime:
		return nil, errors.New("a sweep is either random or one setting at a time, not both")
	case len(s.Vary) == 0 && (s.Seeds < 2 || s.Random > 0):
		return nil, errors.New("a sweep needs a setting to vary, such as decoder.layers=1,2, or several seeds")
	}
	for _, text := range s.Vary {
		a, err := parseAxis(text)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%.200s: %w", text, err)
		case slices.ContainsFunc(axes, func(other axis) bool { return other.key == a.key }):
			return nil, fmt.Errorf("%s is varied twice; give its values together, as %[1]s=a,b", a.key)
		case a.key == "name" || a.key == "tags" || a.key == "score.splits":
			return nil, fmt.Errorf("%s cannot be varied, since the sweep sets it", a.key)
		case a.key == "seed" && s.Seeds > 1:
			return nil, errors.New("give either the seed's values or a number of seeds, not both")
		case isNaming(a.key) && len(a.values) > 0:
			// The name decides which other keys exist.
			if err := base.choose(a.key, a.values[0]); err != nil {
				return nil, err
			}
		}
		axes = append(axes, a)
	}
	for i := range axes {
		if err := axes[i].fit(base, s.Random > 0); err != nil {
			return nil, fmt.Errorf("%.200s: %w", s.Vary[i], err)
		}
	}
	return axes, nil
}

// variants returns each one's overrides. There is at least one.
func (s Sweep) variants(axes []axis, seed uint64) ([][]string, error) {
	if s.Random > 0 {
		return draw(axes, s.Random, seed)
	}
	variants := [][]string{nil}
	for _, a := range axes {
		from := variants
		if variants = nil; s.OneAtATime {
			from, variants = from[:1], from
		}
		if len(variants)+len(from)*len(a.values) > maxTrials {
			return nil, errTooManyTrials
		}
		for _, overrides := range from {
			for _, value := range a.values {
				variants = append(variants, append(slices.Clip(overrides), a.key+"="+value))
			}
		}
	}
	return variants, nil
}

// makeVariants makes each variant from base, and leaves out those that repeat another.
func makeVariants(base Experiment, variants [][]string, axes []axis) (distinct []Experiment, err error) {
	seen := map[string]bool{}
	for _, overrides := range variants {
		trial := base
		if err := trial.Set(overrides...); err != nil && len(overrides) > 1 {
			return nil, fmt.Errorf("in the trial with %s: %w", strings.Join(overrides, " "), err)
		} else if err != nil {
			return nil, err
		}
		settings, err := json.Marshal(trial)
		if err != nil {
			return nil, err
		}
		if !seen[string(settings)] {
			trial.Name = trialName(base.Name, overrides, axes)
			distinct, seen[string(settings)] = append(distinct, trial), true
		}
	}
	return distinct, nil
}

// trialName is such as "flickr8k,layers=2". It has no seed, so that the runs of
// one variant share it, and a key's section only where that is needed.
func trialName(name string, overrides []string, axes []axis) string {
	for _, override := range overrides {
		key, value, _ := strings.Cut(override, "=")
		_, leaf, _ := strings.Cut(key, ".")
		shared := slices.ContainsFunc(axes, func(other axis) bool { return other.key != key && strings.HasSuffix(other.key, "."+leaf) })
		if leaf == "name" || shared {
			leaf = strings.TrimSuffix(key, ".name")
		}
		if key != "seed" {
			name += "," + cmp.Or(leaf, key) + "=" + value
		}
	}
	return fmt.Sprintf("%.200s", name)
}

func (s Sweep) tag(base Experiment) (string, error) {
	if s.Tag != "" {
		if strings.TrimSpace(s.Tag) != s.Tag || len(s.Tag) > 200 {
			return "", fmt.Errorf("tag %.40q must have at most 200 bytes, and no space at either end", s.Tag)
		}
		return strings.ToValidUTF8(s.Tag, "\uFFFD"), nil
	}
	digest, err := base.Digest()
	if err != nil {
		return "", err
	}
	key, err := cache.Key([]string{base.Name, digest, fmt.Sprint(s.Vary, s.Random > 0, s.OneAtATime)})
	return fmt.Sprintf("sweep-%.6s", key), err
}
