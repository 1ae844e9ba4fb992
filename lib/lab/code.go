package lab

import (
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// codeDigest identifies the code of a user's own decoder by the graphs of its
// methods, apart from any encoder or loss. It is empty for a built-in decoder.
func codeDigest(device *nn.Device, settings experiment.Experiment, sizes decoder.Sizes) (string, error) {
	if settings.BuiltInVersion() != "" {
		return "", nil
	}
	scope := nn.NewScope(0)
	d, err := decoder.New(scope.In("decoder"), settings.Decoder, sizes)
	if err != nil {
		return "", err
	}
	defer scope.Release()
	const images, beams, length = 2, 3, 2
	shape := sizes.Features
	cells, width := max(shape.Cells, 1), max(shape.Width, 1)
	inputs := []*nn.Tensor{
		nn.NewTensor(make([]float32, images*shape.Pooled), images, shape.Pooled), nn.NewTensor(make([]float32, images*cells*width), images, cells, width),
		nn.NewTensor(make([]int32, images*beams), images, beams), nn.NewTensor(make([]int32, images*beams*length), images, beams, length),
		nn.NewTensor([]int32{0}), nn.NewTensor([]uint32{0}),
	}
	defer nn.Free(inputs...)
	return nn.NewProgram(device, func(p *nn.Pass, in []*nn.Node) []*nn.Node {
		image, words, captions, position, noise := encoder.Features{Pooled: in[0], Grid: in[1]}, in[2], in[3], in[4], in[5]
		if shape.Cells == 0 {
			image.Grid = nil
		}
		memory := d.Prepare(p, image)
		step, state := d.Step(p, memory, d.Start(p, memory, beams), words, position)
		outputs := append(slices.Clone(state), d.Logits(p, step.Hidden))
		p.Train(noise)
		outputs = append(outputs, d.Logits(p, d.Forward(p, d.Prepare(p, image), captions).Hidden))
		for i, output := range outputs {
			outputs[i] = graph.Neg(output) // a digest lists the nodes and not which are outputs
		}
		return outputs
	}).Digest(inputs...)
}

// checkCode makes sure that each network's decoder is the one that was trained.
func (m *model) checkCode(log *logger) error {
	for i, network := range m.networks {
		code, err := codeDigest(m.device, network.Settings, m.parts[i].Sizes)
		switch {
		case err != nil:
			return err
		case code != network.Code && network.Code == "":
			log.say("warning: run %s has no record of its decoder's code; this is right only if %s is as it was", network.Run, network.Settings.Decoder.Name())
		case code != network.Code:
			return changedCode(network)
		}
	}
	return nil
}

func changedCode(network member) error {
	return fmt.Errorf("the code of decoder %s has changed since run %s was trained, so the weights no longer fit it; restore the code, or train again",
		network.Settings.Decoder.Name(), network.Run)
}
