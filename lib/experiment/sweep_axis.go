package experiment

import (
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An axis is a setting that a sweep varies, over its values or else its range.
type axis struct {
	key        string
	values     []string
	low, high  float64
	log, whole bool
}

var (
	// axisValue is what lies between commas, where text in quotes or a list in brackets may hold its own.
	axisValue = regexp.MustCompile(`\s*(?:"(?:[^"]|"")*"|'(?:[^']|'')*')[^,]*|(?:\[[^\]]*\]|[^,])*`)
	axisRange = regexp.MustCompile(`^(log:)?\s*(-?[\d.]*\d(?:[eE][-+]?\d+)?)\s*\.\.\s*(-?\d[\d.]*(?:[eE][-+]?\d+)?)$`)
)

func parseAxis(text string) (axis, error) {
	key, values, _ := strings.Cut(text, "=")
	a := axis{key: strings.TrimSpace(key)}
	if values = strings.TrimSpace(values); a.key == "" || values == "" {
		return a, errors.New("a setting to vary has the form key=a,b or key=low..high")
	}
	match := axisRange.FindStringSubmatch(values)
	if match == nil {
		if strings.HasPrefix(values, "log:") {
			return a, errors.New("a range on a log scale has the form log:1e-4..1e-2")
		}
		for _, value := range axisValue.FindAllString(values, maxTrials+1) {
			value, err := unquote(strings.TrimSpace(value))
			if err != nil {
				return a, err
			}
			a.values = append(a.values, value)
		}
		if len(a.values) > maxTrials {
			return a, errTooManyTrials
		}
		return a, nil
	}
	var lowErr, highErr error
	a.log = match[1] != ""
	a.low, lowErr = strconv.ParseFloat(match[2], 64)
	a.high, highErr = strconv.ParseFloat(match[3], 64)
	switch {
	case lowErr != nil || highErr != nil || a.low >= a.high || max(-a.low, a.high) >= 1<<53:
		return a, errors.New("a range goes from one number up to a higher one, below 2^53")
	case a.log && a.low <= 0:
		return a, errors.New("a range on a log scale must start above 0")
	}
	return a, nil
}

// unquote reads a value as CSV does: quotes around it are no part of it, and one inside them is written twice.
func unquote(value string) (string, error) {
	if value == "" || value[0] != '"' && value[0] != '\'' {
		return value, nil
	}
	quote := value[:1]
	inside, closed := strings.CutSuffix(value[1:], quote)
	if !closed {
		return "", fmt.Errorf("the value %.40s starts with a quote, and must end with it", value)
	}
	return strings.ReplaceAll(inside, quote+quote, quote), nil
}

// fit suits a range to its setting's type, and lists its values unless they are to be drawn.
func (a *axis) fit(e Experiment, drawn bool) error {
	if a.values != nil {
		return nil
	}
	err := e.edit(func(fields []field) error {
		i := slices.IndexFunc(fields, func(f field) bool { return f.key == a.key })
		if i < 0 {
			return errors.Unwrap(e.Set(a.key + "=0")) // which suggests the nearest key
		}
		if a.whole = fields[i].value.CanInt() || fields[i].value.CanUint(); !a.whole && !fields[i].value.CanFloat() {
			return fmt.Errorf("%s is not a number, and so has no range", a.key)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case a.whole && (a.low != math.Trunc(a.low) || a.high != math.Trunc(a.high)):
		return fmt.Errorf("%s is a whole number, and so must the ends of its range be", a.key)
	case drawn:
		return nil
	case !a.whole || a.log:
		return errors.New("only a random search can draw from this range; ask for one, or list the values")
	case a.high-a.low >= maxTrials:
		return errTooManyTrials
	}
	for value := int64(a.low); value <= int64(a.high); value++ {
		a.values = append(a.values, strconv.FormatInt(value, 10))
	}
	return nil
}

// draw returns count different variants, or all that turn up if the axes have fewer.
func draw(axes []axis, count int, seed uint64) (variants [][]string, err error) {
	if count > maxTrials {
		return nil, errTooManyTrials
	}
	// Each axis has a generator of its own, so adding one leaves the others' draws.
	generators := make([]*rand.PCG, len(axes))
	for i, a := range axes {
		stream := fnv.New64a()
		stream.Write([]byte(a.key))
		generators[i] = rand.NewPCG(seed, stream.Sum64())
	}
	seen := map[string]bool{}
	for repeats := 0; len(variants) < count && repeats < 10*maxTrials; {
		overrides := make([]string, len(axes))
		for i, a := range axes {
			overrides[i] = a.key + "=" + a.at(float64(generators[i].Uint64()>>11)/(1<<53))
		}
		if variant := strings.Join(overrides, "\n"); seen[variant] {
			repeats++
		} else {
			variants, seen[variant] = append(variants, overrides), true
		}
	}
	return variants, nil
}

// at returns the value that lies a share of the way along the axis, from 0 to below 1.
func (a axis) at(share float64) string {
	if a.values != nil {
		return a.values[int(share*float64(len(a.values)))]
	}
	high := a.high
	if a.whole {
		high++ // so that the last number has as wide a share as the others
	}
	value := a.low + share*(high-a.low)
	if a.log {
		value = math.Exp(math.Log(a.low) + share*(math.Log(high)-math.Log(a.low)))
	}
	if a.whole {
		return strconv.FormatInt(int64(min(max(value, a.low), a.high)), 10)
	}
	// Three digits read well in a name, and a narrow range gets what more it needs.
	digits := 3 + max(0, int(math.Log10(max(-a.low, a.high)/(a.high-a.low))))
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return strconv.FormatFloat(min(max(value, a.low), a.high), 'g', -1, 64)
}
