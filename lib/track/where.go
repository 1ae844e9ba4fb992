package track

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/caplab/caplab/internal/base/query"
)

// Select returns the runs for which an expression holds; see [Where]. Like
// [Store.List], it returns those it can read beside an error for the rest.
func (s Store) Select(expression string) ([]*Run, error) {
	runs, damaged := s.List()
	runs, err := Where(runs, expression)
	return runs, cmp.Or(err, damaged)
}

// Where returns the runs for which an expression holds, such as
//
//	decoder.layers >= 2 and scores.val.cider > 0.5 and "baseline" in tags
//
// The keys are id, name, status, tags, created, elapsed, device, commit,
// fingerprint and data_fingerprint; each setting; scores.DATA.NAME; and
// metrics["NAME"].last, .best, .best_step, .last_step and .count. A comparison
// is false for a run that lacks a key in it, and a key that every run lacks is
// an error. An expression may have 1,000 characters, and the empty one always holds.
func Where(runs []*Run, expression string) ([]*Run, error) {
	matching, err := where(runs, expression)
	if err == nil || len(expression) > 4000 {
		return matching, err
	}
	records := make([]query.Values, len(runs))
	for i, run := range runs {
		records[i] = run.values()
	}
	if repaired := query.Repair(expression, records); repaired != "" {
		return nil, fmt.Errorf("%w (this works: %s)", err, repaired)
	}
	if errors.Is(err, query.ErrNoKey) { // which says what to write
		return nil, err
	}
	return nil, fmt.Errorf("%w (a condition looks like this: %s)", err, `status == "finished" and "paper" not in tags`)
}

func where(runs []*Run, expression string) ([]*Run, error) {
	matching := []*Run{}
	if strings.TrimSpace(expression) == "" {
		return append(matching, runs...), nil
	}
	q, err := query.Condition(expression)
	if err != nil {
		return nil, err
	}
	outcomes, err := evaluate(q, runs)
	if err != nil {
		return nil, err
	}
	for i, outcome := range outcomes {
		if holds, ok := outcome.(bool); !ok {
			return nil, fmt.Errorf("%q is not a condition: for run %s it is %v", expression, runs[i].ID, outcome)
		} else if holds {
			matching = append(matching, runs[i])
		}
	}
	return matching, nil
}

// Sort orders runs by a key or an expression, as in [Where], from the lowest
// up, or from the highest down if a minus comes first. Runs that lack it, or
// for which it is NaN, come last. The empty key changes nothing.
func Sort(runs []*Run, key string) error {
	key, descending := strings.CutPrefix(strings.TrimSpace(key), "-")
	if key == "" && !descending {
		return nil
	}
	q, err := query.Value(key)
	if err != nil {
		return err
	}
	outcomes, err := evaluate(q, runs)
	if err != nil {
		return err
	}
	ranks := map[*Run]rank{}
	for i, outcome := range outcomes {
		ranks[runs[i]] = rankOf(outcome)
	}
	slices.SortStableFunc(runs, func(first, second *Run) int {
		a, b := ranks[first], ranks[second]
		order := cmp.Or(a.number.Cmp(b.number), cmp.Compare(a.text, b.text))
		if descending {
			order = -order
		}
		return cmp.Or(a.lacking-b.lacking, order)
	})
	return nil
}

type rank struct {
	lacking int
	number  *big.Float
	text    string
}

func rankOf(outcome any) rank {
	if number := query.Exact(outcome); number != nil {
		return rank{number: number}
	}
	if value, isFloat := outcome.(float64); outcome == nil || isFloat && math.IsNaN(value) {
		return rank{lacking: 1, number: new(big.Float)}
	}
	return rank{number: new(big.Float), text: fmt.Sprint(outcome)}
}

func evaluate(q *query.Query, runs []*Run) ([]any, error) {
	outcomes := make([]any, len(runs))
	for i, run := range runs {
		var err error
		if outcomes[i], err = q.Run(run.values()); err != nil {
			return nil, fmt.Errorf("%w, for run %s", err, run.ID)
		}
	}
	return outcomes, q.CheckKeys()
}

// values returns all that an expression can ask of the run.
func (r *Run) values() query.Values {
	settings := query.Flatten(r.Config)
	values := make(query.Values, 2*len(settings)+5*len(r.Metrics)+64)
	for data, scores := range r.Scores {
		for name, score := range scores {
			values["scores."+data+"."+name], values[data+"."+name] = score, score
		}
	}
	for key, value := range settings {
		values["config."+key], values[key] = value, value
	}
	for name, s := range r.Metrics {
		prefix := "metrics." + name
		values[prefix+".last"], values[prefix+".best"], values[prefix+".count"] = float64(s.Last), float64(s.Best), s.Count
		values[prefix+".last_step"], values[prefix+".best_step"] = int(s.LastStep), int(s.BestStep)
	}
	var latest Attempt
	if len(r.Attempts) > 0 {
		latest = r.Attempts[len(r.Attempts)-1]
	}
	values["id"], values["name"], values["status"], values["tags"] = r.ID, r.Name, string(r.Status), append([]string{}, r.Tags...)
	values["created"], values["elapsed"] = r.Created.Local().Format(time.DateTime+".000000"), r.Elapsed
	if _, isSetting := values["note"]; r.Note != "" || !isSetting {
		values["note"] = r.Note
	}
	values["device"], values["commit"] = latest.Device, latest.Commit
	values["fingerprint"], values["data_fingerprint"] = r.Fingerprint, r.DataFingerprint
	return values
}
