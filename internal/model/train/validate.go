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
func (t *trainer) endEpoch(ctx context.Context, epoch int) error {
	t.average.show(epoch > 0) // before any step there is no mean
	metrics, err := t.validationLosses(ctx)
	if err != nil {
		return err
	}
	scores, err := t.Validate(ctx, epoch)
	if err != nil {
		return err
	}
	for name, value := range scores {
		metrics[name] = track.Number(value)
	}
	if epoch == 0 {
		t.state.Start = metrics
	} else {
		t.state.History = append(t.state.History, metrics)
	}
	var line strings.Builder
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		t.log("val/"+name, float64(metrics[name]))
		fmt.Fprintf(&line, "  %s %.3f", name, metrics[name])
	}

	var names []string
	if t.bestEpoch(t.Settings.BestBy) == epoch {
		names = append(names, Best)
		line.WriteString("  (best)")
	}
	if t.Settings.KeepEpochs {
		names = append(names, epochName(epoch))
	}
	t.say("epoch %d/%d val:%s  on %d images", epoch, t.Settings.Epochs, &line, t.Val.Images.Len())
	// Last goes last: until it is in place, a resume does this epoch's end again.
	return t.save(append(names, Last)...)
}

// validationLosses has the mean cross-entropy of a token as "loss", and that of
// a user's own loss under its name. Neither has smoothing or dropout.
func (t *trainer) validationLosses(ctx context.Context) (map[string]track.Number, error) {
	var crossEntropy, own float64
	for _, b := range t.valPlan.epoch(0, 0) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		in, err := t.valPlan.tensors(b)
		if err != nil {
			return nil, err
		}
		values, err := t.evaluate.Floats(list(in)...)
		if err != nil {
			return nil, err
		}
		crossEntropy, own = crossEntropy+float64(values[0])/float64(t.valPlan.steps), own+float64(values[1])/float64(t.valPlan.steps)
	}
	losses := map[string]track.Number{"loss": track.Number(crossEntropy)}
	if t.Loss.Name != "" {
		losses[t.Loss.Name] = track.Number(own)
	}
	return losses, t.checkFinite("validation loss", crossEntropy)
}

// bestEpoch returns the first epoch at which a metric was at its best, or 0 before any.
func (t *trainer) bestEpoch(metric string) (best int) {
	sign, leader := track.Number(1), t.state.Start
	if metric == "loss" || slices.Contains(t.Minimize, metric) {
		sign = -1
	}
	for i, metrics := range t.state.History {
		if leader == nil || sign*metrics[metric] > sign*leader[metric] {
			best, leader = i+1, metrics
		}
	}
	return best
}
