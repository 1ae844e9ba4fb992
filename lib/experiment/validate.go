package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-playground/validator/v10"

	"github.com/caplab/caplab/internal/base/suggest"
	"github.com/caplab/caplab/lib/score"
)

var tagChecker = sync.OnceValue(func() *validator.Validate {
	checker := validator.New()
	checker.RegisterTagNameFunc(keyOf)
	return checker
})

var rules []func(Experiment) error

// RegisterRule adds a check to those that all settings must pass. Each family of models
// says by it which settings apply. It must be called while the program is initialised.
func RegisterRule(rule func(Experiment) error) { rules = append(rules, rule) }

// Validate returns the first setting that cannot be right, named by its key.
func (e Experiment) Validate() error { return cmp.Or(e.validateValues(), e.validateCriteria()) }

// validateCriteria checks the metrics that pick the best checkpoint and stop training.
func (e Experiment) validateCriteria() error {
	choices := []string{"loss", "bleu4", "cider"}
	for _, d := range score.Registered() {
		choices = append(choices, string(d.Name))
	}
	if e.Loss != nil {
		if name := e.Loss.Name(); slices.Contains(choices, name) || slices.Contains(score.Metrics(), score.Metric(name)) {
			return fmt.Errorf("loss.name is %q, which is also a metric; give the loss another name", name)
		}
		choices = append(choices, e.Loss.Name())
	}
	if !slices.Contains(choices, e.Train.BestBy) {
		return notAmong("train.best_by", e.Train.BestBy, choices)
	} else if e.Train.StopBy != "" && !slices.Contains(choices, e.Train.StopBy) {
		return notAmong("train.stop_by", e.Train.StopBy, choices)
	}
	return nil
}

func notAmong(key, value string, choices []string) error {
	return fmt.Errorf("%s is %q, and must be one of %s; did you mean %s?", key, value, strings.Join(choices, ", "), suggest.Nearest(value, choices))
}

func (e Experiment) validateValues() error {
	var failures validator.ValidationErrors
	var absent []string
	if e.namesModel() {
		absent = []string{"Encoder", "Decoder"}
	}
	if errors.As(tagChecker().StructExcept(e, absent...), &failures) {
		return explain(failures[0])
	}
	if _, err := e.Score.Selected(); err != nil {
		return fmt.Errorf("score.metrics cannot be used: %w", err)
	}
	if err := e.Search.check(); err != nil {
		return err
	}
	switch {
	case e.Data.ValShare+e.Data.TestShare >= 1:
		return errors.New("data.val_share and data.test_share leave nothing to train on")
	case e.Train.Flip && e.Data.Features != "":
		return errors.New("train.flip needs the images, and cannot be used with data.features")
	}
	for _, rule := range rules {
		if err := rule(e); err != nil {
			return err
		}
	}
	for _, c := range e.choices() {
		if options, ok := c.options.(interface{ Validate() error }); ok {
			if err := options.Validate(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Selected returns the metrics that Metrics names, or nil for the default ones.
func (s Score) Selected() ([]score.Metric, error) {
	if len(s.Metrics) == 0 {
		return nil, nil
	}
	return score.ParseMetrics(strings.Join(s.Metrics, ","))
}

var bounds = map[string]string{"gt": "above", "gte": "at least", "min": "at least", "lt": "below", "lte": "at most", "max": "at most"}

func explain(failure validator.FieldError) error {
	_, key, _ := strings.Cut(failure.Namespace(), ".")
	key, _, _ = strings.Cut(key, "[")
	value := fmt.Sprint(failure.Value())
	switch tag := failure.Tag(); {
	case tag == "required":
		return fmt.Errorf("%s must be set", key)
	case tag == "oneof":
		return notAmong(key, value, strings.Fields(failure.Param()))
	case tag == "max" && failure.Value() == value:
		return fmt.Errorf("%s is longer than %s characters", key, failure.Param())
	case bounds[tag] != "":
		return fmt.Errorf("%s is %s, and must be %s %s", key, value, bounds[tag], failure.Param())
	default:
		return fmt.Errorf("%s is %s, which breaks the rule %s %s", key, value, tag, failure.Param())
	}
}
