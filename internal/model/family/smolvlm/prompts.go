package smolvlm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/model/captioner"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/decoder"
	"github.com/caplab/caplab/lib/nn"
)

// With lora.from=answer, the keys and values of an image's prompt never change in training. They are
// computed once, and take the place of its row in the cache of features: [2·layers, kvHeads, length, size].

// promptsInACall is enough rows for the products to run near their best.
const promptsInACall = 4

// readPrompts returns the inputs with those rows. weights identifies the pretrained ones.
func (l *llama) readPrompts(ctx context.Context, device *nn.Device, net *captioner.Model, weights string, in captioner.Inputs, status io.Writer) (captioner.Inputs, error) {
	name, err := cache.Key([]string{version, weights, string(device.Precision()), fmt.Sprint(in.PromptLength)})
	if err != nil {
		return in, err
	}
	hashes := make([]string, in.Len())
	for i := range hashes {
		row, err := in.Rows.Data(i)
		if err != nil {
			return in, err
		}
		hash := sha256.Sum256(fmt.Append(row, in.Prompts[i]))
		hashes[i] = hex.EncodeToString(hash[:])
	}
	program := nn.NewProgram(device, func(p *nn.Pass, nodes []*nn.Node) []*nn.Node {
		batch, _ := net.Take(nodes)
		return []*nn.Node{graph.ConvertDType(graph.Stack(l.prepare(p, batch)[1:], 1), dtypes.Float16)}
	}).Named("prompts").Sharded()
	defer program.Close()

	images, size, values := in, promptsInACall*device.Count(), 2*l.Layers*l.KVHeads*in.PromptLength*l.HeadSize
	in.Rows, err = vision.Remember(ctx, name, "reading prompts", values, hashes, status, func(missing []int, store func(int, []byte) error) error {
		for first := 0; first < len(missing); first += size {
			chunk := missing[first:min(first+size, len(missing))]
			rows, err := run(ctx, program, images.Select(chunk), size)
			for i := 0; i < len(chunk) && err == nil; i++ {
				err = store(first+i, rows[2*values*i:][:2*values])
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return in, err
}

// run returns the bytes of a program's output for a batch of so many images.
func run(ctx context.Context, program *nn.Program, in captioner.Inputs, size int) (output []byte, err error) {
	batch, err := in.Tensors(size)
	defer nn.Free(batch...)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	outputs, err := program.Run(batch...)
	if err != nil {
		return nil, err
	}
	defer nn.Free(outputs...)
	err = outputs[0].ConstBytes(func(data []byte) { output = slices.Clone(data) })
	return output, err
}

func (l *llama) unpackMemory(rows, lengths *nn.Node) decoder.Memory {
	memory := decoder.Memory{lengths}
	for _, part := range graph.Split(rows, 1, 2*l.Layers) {
		memory = append(memory, graph.Reshape(graph.ConvertDType(part, dtypes.Float32), nn.Dims(rows)[0], l.KVHeads, -1, l.HeadSize))
	}
	return memory
}
