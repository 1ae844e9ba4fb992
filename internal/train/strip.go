package train

import (
	"fmt"
	"io"
	"strings"

	"github.com/nlpodyssey/safetensors"

	"github.com/caplab/caplab/internal/disk"
	"github.com/caplab/caplab/internal/durable"
)

// Strip makes one of a run's checkpoints, without the optimiser's state, the best
// of another folder. It needs no model, so it serves any decoder.
func Strip(runDir, which, toDir string) (Checkpoint, error) {
	return open(runDir, which, func(path string) (s state, err error) {
		content, err := disk.Map(path)
		if err != nil {
			return s, err
		}
		defer disk.Unmap(content)
		tensors, err := safetensors.Deserialize(content)
		if err != nil {
			return s, fmt.Errorf("%s is damaged: %w", path, err)
		}
		_, header, _ := safetensors.ReadMetadata(content) // Deserialize has checked it
		if s, err = stateIn(header.Metadata(), path); err != nil {
			return s, err
		}
		kept := map[string]safetensors.TensorView{}
		for _, tensor := range tensors.Tensors() {
			if !strings.HasPrefix(tensor.Name, optimizerScope+".") {
				kept[tensor.Name] = tensor.TensorView
			}
		}
		s.Logged = nil
		notes, err := s.notes()
		if err != nil {
			return s, err
		}
		return s, durable.Write(checkpointPath(toDir, Best), func(w io.Writer) error { return safetensors.SerializeToWriter(kept, notes, w) })
	})
}
