package lab

import (
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/loss"
	"github.com/caplab/caplab/lib/nn"
	"github.com/caplab/caplab/lib/score"
)

// validationMetrics are those that are measured after each epoch.
func validationMetrics() []score.Metric {
	metrics := []score.Metric{score.BLEU4, score.CIDEr, score.ObjectF1}
	for _, d := range score.Registered() {
		metrics = append(metrics, d.Name)
	}
	return metrics
}

// lowerIsBetter names the validation metrics of which that is true.
func lowerIsBetter(e experiment.Experiment) []string {
	names := []string{"loss"}
	if e.Loss != nil {
		names = append(names, e.Loss.Name())
	}
	for _, d := range score.Registered() {
		if d.LowerIsBetter {
			names = append(names, string(d.Name))
		}
	}
	return names
}

// minimized is what [track.Run.Minimize] holds for those: each as it is logged, and as a score.
func minimized(e experiment.Experiment) []string {
	names := []string{"train/loss"}
	for _, name := range lowerIsBetter(e) {
		names = append(names, "val/"+name, name)
	}
	return names
}

// objectiveDigest identifies the user's own code that shapes a run besides its
// decoder: its loss, and a metric that picks or stops it. It is empty if there is none.
func objectiveDigest(device *nn.Device, e experiment.Experiment, val []dataset.Image) (digest string, err error) {
	if e.Loss != nil {
		tokenLoss, err := loss.New(e.Loss)
		if err != nil {
			return "", err
		}
		blank := nn.NewTensor(make([]float32, 2*3), 2, 3)
		defer nn.Free(blank)
		digest, err = nn.NewProgram(device, func(_ *nn.Pass, in []*nn.Node) []*nn.Node {
			return []*nn.Node{graph.Neg(tokenLoss(in[0], in[1]))} // a digest lists the nodes and not which are outputs
		}).Digest(blank, blank)
		if err != nil {
			return "", err
		}
	}
	for _, d := range score.Registered() {
		if name := string(d.Name); name == e.Train.BestBy || name == e.Train.StopBy {
			digest += d.Digest(dataset.Items(val))
		}
	}
	return digest, nil
}
