package smolvlm

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nlpodyssey/safetensors"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fetch"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/tensorfile"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/experiment"
)

const (
	configFile     = "config.json"
	weightsFile    = "model.safetensors"
	generationFile = "generation_config.json"
)

// processorFiles are those of a model that transformers reads, besides its configuration and its weights.
var processorFiles = []string{
	generationFile, "preprocessor_config.json", "processor_config.json", "video_preprocessor_config.json", "chat_template.json", "chat_template.jinja",
	tokenizerFile, "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "vocab.json", "merges.txt",
}

// openModel returns a model's files. With an adapter they are a copy in the cache, which has that added in.
func openModel(ctx context.Context, settings experiment.Model, status io.Writer) (*fetch.Model, error) {
	base, err := fetch.OpenModel(ctx, settings.Name, settings.Revision, modelFiles, status)
	if err != nil || settings.Adapter == "" {
		return base, err
	}
	a, err := openAdapter(settings.Adapter)
	if err != nil {
		return nil, err
	} else if err := a.checkInvocation(nil); err != nil {
		return nil, err
	} else if err := a.checkBase(ctx, settings.Name); err != nil {
		return nil, err
	}
	m, err := planMerge(ctx, base, a)
	if err != nil {
		return nil, err
	}
	hashes, err := cache.Hashes(ctx, slices.Concat(m.weights, m.others, []string{a.configPath(), a.weightsPath()})...)
	if err != nil {
		return nil, err
	}
	key, keyErr := cache.Key(hashes)
	dir, dirErr := cache.Dir("merged")
	if err := cmp.Or(keyErr, dirErr); err != nil {
		return nil, err
	}
	dir = filepath.Join(dir, key[:24])
	return base.CopiedTo(dir), cache.Once(ctx, dir, m.write)
}

// A merge is the files that a whole model is made from.
type merge struct {
	adapter
	weights, others []string
}

// planMerge prefers the processor's files that were saved with the adapter, since it was trained with those.
func planMerge(ctx context.Context, base *fetch.Model, a adapter) (m merge, err error) {
	config, err := base.File(ctx, configFile)
	if err != nil {
		return m, err
	}
	m = merge{adapter: a, others: []string{config}}
	for _, name := range processorFiles {
		path := filepath.Join(a.dir, name)
		if !fileio.IsFile(path) {
			if path, err = base.Optional(ctx, name, configFile); err != nil {
				return m, err
			}
		}
		if path != "" {
			m.others = append(m.others, path)
		}
	}
	m.weights, err = vision.FindWeights(ctx, base)
	return m, err
}

// write fills a folder. A tensor that the adapter changes is written as float32, since half precision would round much of the change away.
func (m merge) write(dir string) error {
	base, err := tensorfile.OpenSet(m.weights...)
	if err != nil {
		return err
	}
	defer base.Close()
	changes, err := m.openWeights()
	if err != nil {
		return err
	}
	defer changes.Close()
	tensors := map[string]safetensors.View{}
	for _, file := range base {
		for _, name := range file.Names() {
			tensors[name], _ = file.Tensor(name)
		}
	}
	// PEFT also saves whole tensors, such as those of modules_to_save. They come first, since a product may be added to one.
	pretrained := map[string]tensorfile.Tensor{}
	for _, name := range changes.Names() {
		if target := targetOf(name); tensors[target] == nil {
			return fmt.Errorf("%s has %s, which matches nothing in this model", changes.Path, name)
		} else if saved, _ := changes.Tensor(name); factorName.MatchString(name) {
			pretrained[target] = tensors[target].(tensorfile.Tensor)
		} else if !slices.Equal(saved.Shape(), tensors[target].Shape()) {
			return fmt.Errorf("%s: %s is %v where this model has %v", changes.Path, name, saved.Shape(), tensors[target].Shape())
		} else {
			tensors[target], pretrained[target] = saved, saved
		}
	}
	for _, name := range changes.Names() {
		if !factorName.MatchString(name) {
			continue
		}
		a, b, err := factors(changes, name)
		if err != nil {
			return err
		} else if target := targetOf(name); strings.Contains(name, ".lora_A.") {
			if tensors[target], err = m.addProduct(pretrained[target], a, b); err != nil {
				return fmt.Errorf("%s: %s: %w", changes.Path, name, err)
			}
		}
	}
	if err := tensorfile.Write(filepath.Join(dir, weightsFile), tensors, map[string]string{"format": "pt"}); err != nil {
		return err
	}
	return fileio.CopyInto(dir, m.others...)
}

var (
	factorName = regexp.MustCompile(`\.lora_[AB]\.weight$`)
	peftParts  = regexp.MustCompile(`^` + regexp.QuoteMeta(peftPrefix) + `|\.(?:lora_[AB]|base_layer)\b`)
)

// targetOf returns the name of the model's tensor that one of an adapter's changes.
func targetOf(name string) string { return peftParts.ReplaceAllString(name, "") }

// factors returns both of the product that has one of that name.
func factors(file *tensorfile.File, name string) (a, b tensorfile.Tensor, err error) {
	a, hasA := file.Tensor(factorName.ReplaceAllString(name, ".lora_A.weight"))
	b, hasB := file.Tensor(factorName.ReplaceAllString(name, ".lora_B.weight"))
	if !hasA || !hasB {
		err = fmt.Errorf("%s has %s without its other half", file.Path, name)
	}
	return a, b, err
}

// addProduct returns weight + scale·b·a. A convolution's kernel counts as a matrix with a row for each output.
func (m merge) addProduct(weight, a, b tensorfile.Tensor) (safetensors.View, error) {
	rows := int(append(weight.Shape(), 0)[0])
	if rows == 0 || b.Len() != rows*m.Rank || a.Len()*rows != m.Rank*weight.Len() || int(append(a.Shape(), 0)[0]) != m.Rank {
		return nil, fmt.Errorf("factors of %v and %v with r=%d do not make this model's %v, so the adapter is another model's", b.Shape(), a.Shape(), m.Rank, weight.Shape())
	}
	var matrices [3]blas32.General
	for i, t := range []tensorfile.Tensor{weight, a, b} {
		height := []int{rows, m.Rank, rows}[i]
		matrices[i] = blas32.General{Rows: height, Cols: t.Len() / height, Stride: t.Len() / height, Data: make([]float32, t.Len())}
		if err := t.Read(matrices[i].Data); err != nil {
			return nil, err
		}
	}
	blas32.Gemm(blas.NoTrans, blas.NoTrans, float32(m.scale()), matrices[2], matrices[1], 1, matrices[0])
	data, err := binary.Append(nil, binary.LittleEndian, matrices[0].Data)
	if err != nil {
		return nil, err
	}
	return safetensors.NewTensorView(safetensors.F32, weight.Shape(), data)
}
