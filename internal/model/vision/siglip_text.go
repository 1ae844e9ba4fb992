package vision

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/gomlx/gomlx/pkg/core/dtypes"
	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/tensorfile"
	"github.com/caplab/caplab/lib/nn"
)

const textEmbeddings = "text_model.embeddings.token_embedding.weight"

// A TextTower is the other half of a SigLIP encoder. It gives a text a vector that lies near the pooled vectors of the
// images which it describes. Its weights stay on disk until a text is encoded. It is not safe for concurrent use.
type TextTower struct {
	// Length is how many ids it reads, and Vocabulary how many there are. It attends to the padding too, so a short text costs as much as a long one.
	Length, Vocabulary int

	config vitConfig
	image  *pretrained
	// The table of token embeddings is most of the weights, so its rows are read from the file as they are needed.
	table   tensorfile.Tensor
	scope   nn.Scope
	program *nn.Program // nil until it is needed
}

// TextTower returns the one that was trained with the encoder.
func (e *Encoder) TextTower() (*TextTower, error) {
	if e.network == nil || !slices.Contains(e.network.files.tensors, textEmbeddings) {
		return nil, fmt.Errorf("%s has no text tower", e.settings.Name)
	}
	type tower struct {
		vitConfig
		Length     int `json:"max_position_embeddings"`
		Vocabulary int `json:"vocab_size"`
	}
	file := struct {
		Type string `json:"model_type"`
		Text tower  `json:"text_config"`
	}{Text: tower{siglipBase, 64, 32000}}
	path := e.network.files.config
	if err := fileio.ParseJSONFile(path, &file); err != nil {
		return nil, err
	} else if file.Type != "siglip" {
		return nil, fmt.Errorf("%s: model_type is %q, and the only text tower that caplab has is that of siglip", path, file.Type)
	} else if file.Text.Length < 2 || file.Text.Length > 1024 {
		return nil, fmt.Errorf("%s: max_position_embeddings is %d, and must be from 2 to 1024", path, file.Text.Length)
	}
	return &TextTower{Length: file.Text.Length, Vocabulary: file.Text.Vocabulary, config: file.Text.vitConfig, image: e.network}, file.Text.check(path)
}

func (t *TextTower) format() format { return format{dtypes.Float32, t.image.pooled} }

// Cached returns the vectors of texts, each given as Length ids, and encodes once those that the cache lacks. status may be nil.
func (t *TextTower) Cached(ctx context.Context, device *nn.Device, count int, ids func(i int) []int32, status io.Writer) (*Rows, error) {
	name, _ := cache.Key(fmt.Sprint(cacheVersion, t.image.hash, t.image.configHash, device.Precision())) // text and numbers always encode
	dir, err := cache.Dir("features", name[:24], "texts")
	if err != nil {
		return nil, err
	}
	hashes := make([]string, count)
	for i := range hashes {
		hashes[i], _ = cache.Key(ids(i))
	}
	s := shelf{dirs: []string{dir}, format: t.format(), pooled: t.format().bytes(), label: "reading captions"}
	return s.rows(ctx, hashes, status, func(missing []int, store func(int, []byte) error) error {
		return t.run(ctx, device, len(missing), func(i int) []int32 { return ids(missing[i]) }, store)
	})
}

// Encode is [TextTower.Cached] for texts that must leave nothing on disk.
func (t *TextTower) Encode(ctx context.Context, device *nn.Device, count int, ids func(i int) []int32) (*Rows, error) {
	encoded := make([][]byte, count)
	return inMemory(t.format(), encoded), t.run(ctx, device, count, ids, func(i int, row []byte) error { encoded[i] = row; return nil })
}

func (t *TextTower) run(ctx context.Context, device *nn.Device, count int, ids func(int) []int32, store func(int, []byte) error) error {
	if t.program == nil {
		if err := t.load(device); err != nil {
			return err
		}
	}
	size, width := 8, t.config.Width
	if !device.IsCPU() && count >= 128 {
		size = 128
	}
	embedded := make([]float32, size*t.Length*width)
	for batch := range slices.Chunk(every(count), size) {
		for n, i := range batch {
			for position, id := range ids(i) {
				if int(id) >= t.Vocabulary {
					return fmt.Errorf("the tokenizer of %s has more ids than the vocab_size in %s", t.image.settings.Name, t.image.files.config)
				} else if err := t.table.ReadRow(int(id), embedded[(n*t.Length+position)*width:][:width]); err != nil {
					return err
				}
			}
		}
		vectors, err := t.program.Floats(nn.NewTensor(embedded, size, t.Length, width))
		for n := 0; n < len(batch) && err == nil; n++ {
			row, _ := binary.Append(nil, binary.LittleEndian, vectors[n*t.image.pooled:][:t.image.pooled]) // floats always encode
			err = store(batch[n], row)
		}
		if err != nil {
			return err
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

func (t *TextTower) load(device *nn.Device) error {
	weights, err := tensorfile.OpenSet(t.image.files.weights...)
	if err != nil {
		return err
	}
	t.scope = nn.NewScope(0)
	t.scope.OnRelease(weights.Close)
	var tower layer
	if t.table, err = weights.Find(textEmbeddings, t.Vocabulary, t.config.Width); err == nil {
		err = nn.Try(func() { tower = t.build(t.scope.In("text_model")) })
	}
	if err == nil {
		err = t.scope.Attach(t.image.files.weights...)
	}
	if err != nil {
		t.scope.Release()
		return err
	}
	t.program = nn.NewPredictor(device, func(p *nn.Pass, in []*nn.Node) []*nn.Node { return []*nn.Node{graph.Reshape(tower(p, in[0]), -1)} }).Named("text tower")
	return nil
}

// build returns the layer that takes embedded tokens, [texts, Length, width], to the last one's vector. Its blocks are those of the image tower.
func (t *TextTower) build(s nn.Scope) layer {
	c := t.config
	positions := s.Param("embeddings.position_embedding.weight", loaded, t.Length, c.Width)
	blocks := make([]vitBlock, c.Layers)
	for i := range blocks {
		blocks[i] = c.block(s.At("encoder.layers", i), clipNames)
	}
	norm, head := c.norm(s.In("final_layer_norm")), nn.NewLinear(s.In("head"), c.Width, t.image.pooled)
	return func(p *nn.Pass, x *nn.Node) *nn.Node {
		x = graph.Add(x, nn.Along(x, p.Value(positions)))
		for _, block := range blocks[:c.Layers-1] {
			x = block.layer(p, x)
		}
		x = blocks[c.Layers-1].forwardOnly(p, x, nil, func(all *nn.Node) *nn.Node { return graph.SliceAxis(all, 1, graph.AxisElem(t.Length-1)) })
		return head.Forward(p, norm.Forward(p, graph.Squeeze(x, 1)))
	}
}

// Close frees the weights and the code. They load again if they are needed.
func (t *TextTower) Close() {
	if t.program != nil {
		t.program.Close()
		t.scope.Release()
		t.program = nil
	}
}
