package train

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caplab/caplab/lib/track"
)

// endEpoch validates the model, and saves it.
func (t *trainer) endEpoch(ctx context.Context) error {
	t.average.show(true)
	epoch := len(t.state.History) + 1
	loss, err := t.validationLoss(ctx)
	if err != nil {
		return err
	}
	scores, err := t.Validate(ctx, epoch)
	if err != nil {
		return err
	}
	metrics := map[string]track.Number{"loss": track.Number(loss)}
	for name, value := range scores {
		metrics[name] = track.Number(value)
	}
	t.state.History = append(t.state.History, metrics)
	var line strings.Builder
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		t.log("val/"+name, float64(metrics[name]))
		fmt.Fprintf(&line, "  %s %.3f", name, metrics[name])
	}

	var names []string
	if bestEpoch(t.state.History, t.Settings.BestBy) == epoch {
		names = append(names, Best)
		line.WriteString("  (best)")
	}
	if t.Settings.KeepEpochs {
		names = append(names, epochName(epoch))
	}
	t.say("epoch %d/%d val:%s", epoch, t.Settings.Epochs, &line)
	// Last goes last: until it is in place, a resume does this epoch's end again.
	return t.save(append(names, Last)...)
}

// validationLoss is the mean cross-entropy of a word, with no smoothing or dropout.
func (t *trainer) validationLoss(ctx context.Context) (loss float64, err error) {
	for _, b := range t.valPlan.epoch(0, 0) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		tensors, err := t.valPlan.tensors(b, t.valPlan.rows(b, nil), nil)
		if err != nil {
			return 0, err
		}
		values, err := t.evaluate.Floats(tensors...)
		if err != nil {
			return 0, err
		}
		loss += float64(values[0]) / float64(t.valPlan.steps)
	}
	return loss, t.checkFinite("validation loss", loss)
}

// bestEpoch returns the first epoch, counted from 1, at which a metric was at
// its best, or 0 before any.
func bestEpoch(history []map[string]track.Number, metric string) (best int) {
	sign := track.Number(1)
	if metric == "loss" {
		sign = -1
	}
	for i, metrics := range history {
		if best == 0 || sign*metrics[metric] > sign*history[best-1][metric] {
			best = i + 1
		}
	}
	return best
}
