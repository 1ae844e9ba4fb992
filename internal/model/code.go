package model

import (
	"fmt"
	"log/slog"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/model/search"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/model/train"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/encoder"
	"github.com/caplab/caplab/lib/nn"
)

// Code identifies a network's decoder, if that is a user's own, by the graphs of its
// methods, apart from any encoder or loss. It is empty for any other.
func (m *Model) Code(network int) (string, error) {
	settings, sizes := m.Networks[network].Settings, m.Members[network].Sizes
	if !settings.HasOwnDecoder() {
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
	return nn.NewProgram(m.Device, func(p *nn.Pass, in []*nn.Node) []*nn.Node {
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

// Graphs identifies a single network by the graph of its loss, and by that of its step in a search.
func (m *Model) Graphs() (loss, step string, err error) {
	var rows *vision.Rows
	if m.features != nil {
		rows = m.features.Blank()
	} else {
		rows = m.Encoder(0).Blank()
	}
	if loss, err = train.Digest(m.Device, m.Net, rows); err != nil {
		return "", "", err
	}
	step, err = search.Digest(m.Device, m.Net, rows)
	return loss, step, err
}

// CheckCode makes sure that each network's decoder is the one that was trained.
func (m *Model) CheckCode(log *slog.Logger) error {
	for i, network := range m.Networks {
		code, err := m.Code(i)
		switch {
		case err != nil:
			return err
		case code != network.Code && network.Code == "":
			log.Warn(fmt.Sprintf("run %s has no record of its decoder's code; this is right only if %s is as it was", network.Run, network.Settings.Decoder.Name()))
		case code != network.Code:
			return ChangedCode(network)
		}
	}
	return nil
}

// ChangedCode is the error for a network whose decoder has been edited.
func ChangedCode(network spec.Network) error {
	return fmt.Errorf("the code of decoder %s has changed since run %s was trained, so the weights no longer fit it; restore the code, or train again",
		network.Settings.Decoder.Name(), network.Run)
}
