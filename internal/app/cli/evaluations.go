package cli

import (
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/score"
	"github.com/caplab/caplab/lib/track"
)

// shown is what runs show prints.
type shown struct {
	*track.Run
	Evaluations []listedEvaluation `json:"evaluations,omitempty"`
}

type listedEvaluation struct {
	Key   string `json:"key"`
	Split string `json:"split"`
	Own   bool   `json:"own"`
	// Differs says in what it is unlike the run's own.
	Differs   []string                 `json:"differs,omitempty"`
	Scores    map[score.Metric]float64 `json:"scores"`
	Signature string                   `json:"signature"`
}

func listEvaluations(run *track.Run) (listed []listedEvaluation, err error) {
	all, err := results.List(run.Dir)
	if len(all) == 0 {
		return nil, err
	}
	if run, err = track.ReadRun(run.Dir); err != nil { // as it is stored, even if an evaluation was picked
		return nil, err
	}
	for _, e := range all {
		one := listedEvaluation{Key: e.Key, Split: e.Source.Split, Own: results.IsOwn(run, e), Scores: e.Scores, Signature: e.Signature}
		if !one.Own {
			one.Differs = e.Source.Overrides
		}
		listed = append(listed, one)
	}
	return listed, nil
}

// printOthers lists the evaluations that are not behind the run's scores.
func (a *app) printOthers(run *track.Run, all []listedEvaluation) error {
	others := slices.DeleteFunc(slices.Clone(all), func(e listedEvaluation) bool { return e.Own })
	if len(others) == 0 {
		return nil
	}
	rows := [][]string{{}, {"other evaluations", "images", "bleu4", "cider", "made with"}}
	for _, e := range others {
		differs := strings.Join(e.Differs, ", ")
		if differs == "" {
			differs = "data or scoring that it does not record"
		}
		rows = append(rows, []string{run.ID + "@" + e.Key, imageCount(e.Signature), captionview.ScoreCell(e.Scores, score.BLEU4), captionview.ScoreCell(e.Scores, score.CIDEr), differs})
	}
	return a.table(rows)
}
