package vision

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gomlx/gomlx/pkg/core/graph"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fetch"
	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

// idefics is the image side of Idefics3 and SmolVLM (Marafioti et al., 2025): a
// SigLIP tower with no pooling, a pixel shuffle that joins each square of patches
// into one token, and a connector to the language model's width.
func idefics(files modelFiles, size, width int, fast bool) (architecture, error) {
	file := struct {
		Shuffle int `json:"scale_factor"`
		Tower   struct {
			vitConfig
			commonConfig
		} `json:"vision_config"`
	}{Shuffle: 2}
	file.Tower.vitConfig = vitConfig{Width: 1152, FeedForward: 3072, Layers: 12, Heads: 16, ImageSize: 224, PatchSize: 32, Activation: "gelu_pytorch_tanh", Epsilon: 1e-6}
	if err := fileio.ParseJSONFile(files.config, &file); err != nil {
		return architecture{}, err
	}
	c, shuffle := file.Tower.vitConfig, file.Shuffle
	if err := cmp.Or(c.check(files.config), file.Tower.commonConfig.check(files.config)); err != nil {
		return architecture{}, err
	} else if size != c.ImageSize {
		return architecture{}, fmt.Errorf("%s: max_image_size is %d, but the model's image_size is %d", files.processor, size, c.ImageSize)
	} else if shuffle < 1 || c.side()%shuffle != 0 {
		return architecture{}, fmt.Errorf("%s: scale_factor %d does not divide the %d patches on a side", files.config, shuffle, c.side())
	}
	tower, side := func(s nn.Scope) nn.Scope { return s.In("model.vision_model") }, c.side()/shuffle
	at := func(s nn.Scope, i int) nn.Scope { return tower(s).At("encoder.layers", i) }
	blocks := c.blocks(c.side()*c.side(), clipNames, at)
	if fast && c.side()%4 != 0 {
		return architecture{}, fmt.Errorf("%s: model.detail=fast needs a multiple of 4 patches on a side, and there are %d", files.config, c.side())
	} else if fast {
		blocks = []block{{build: func(s nn.Scope) layer {
			all := make([]vitBlock, c.Layers)
			for i := range all {
				all[i] = c.block(at(s, i), clipNames)
			}
			return merged(all, c.side())
		}}}
	}
	return architecture{
		width: width, side: side,
		stem:   func(s nn.Scope) layer { return c.siglipEmbeddings(tower(s)) },
		blocks: blocks,
		head: func(s nn.Scope) head {
			norm := c.norm(tower(s).In("post_layernorm"))
			connector := s.Param("model.connector.modality_projection.proj.weight", loaded, width, shuffle*shuffle*c.Width)
			return func(p *nn.Pass, x *nn.Node) (_, tokens *nn.Node) {
				images := nn.Dims(x)[0]
				x = graph.Reshape(norm.Forward(p, x), images, side, shuffle, side, shuffle*c.Width)
				x = graph.Reshape(graph.Transpose(x, 2, 3), images, side*side, -1) // [images, tokens, shuffle²·width]
				return nil, p.Apply(x, connector)
			}
		},
	}, nil
}

// readTilePreprocessing reads Idefics3's processor. How many tiles it cuts is
// model.tiles, in place of its do_image_splitting and, above one, of its size.
func readTilePreprocessing(path string) (p preprocessing, err error) {
	type edge struct {
		Side int `json:"longest_edge"`
	}
	type settings struct {
		processor
		Class string `json:"image_processor_type"`
		Whole edge   `json:"size"`
		Tile  edge   `json:"max_image_size"`
	}
	defaults := settings{processor: defaultProcessor(siglipProcessor), Class: "Idefics3ImageProcessor"}
	defaults.Filter, defaults.Whole.Side, defaults.Tile.Side = lanczos, 4*364, 364
	c, err := readSection(path, defaults)
	if err != nil {
		return p, err
	} else if !strings.HasPrefix(c.Class, defaults.Class) && !strings.HasPrefix(c.Class, "SmolVLMImageProcessor") {
		return p, fmt.Errorf("%s: image_processor_type is %q, and this model needs %s", path, c.Class, defaults.Class)
	}
	c.Size, c.Crop, c.Pad = extent{width: c.Tile.Side, height: c.Tile.Side}, false, false
	if p, err = c.preprocessing(); err != nil {
		return p, fmt.Errorf("%s: %w", path, err)
	} else if p.longest = c.Whole.Side; p.longest < 1 || p.longest > maxSide {
		return p, fmt.Errorf("%s: the longest_edge of size must be from 1 to %d", path, maxSide)
	}
	return p, nil
}

// OpenTower opens the image side of a pretrained captioner whose tokens have the
// given width. Its rows are an image's [Tiling] and then the tokens of each tile.
// others are the captioner's further files, which its pin and its packs cover too.
func OpenTower(ctx context.Context, model *fetch.Model, settings experiment.Model, width int, others ...string) (_ *Encoder, err error) {
	tiles, fast := max(settings.Tiles, 1), settings.Detail == experiment.FastDetail
	n := &pretrained{settings: experiment.Encoder{Name: model.Name, Precision: "float32"}, files: modelFiles{others: others}}
	if n.files.config, err = model.File(ctx, configFile); err != nil {
		return nil, err
	}
	var config commonConfig
	if err := fileio.ParseJSONFile(n.files.config, &config); err != nil {
		return nil, err
	}
	if err := cmp.Or(config.check(n.files.config), n.files.findProcessor(ctx, model)); err != nil {
		return nil, err
	}
	prepare, err := readTilePreprocessing(n.files.processor)
	if err != nil {
		return nil, err
	}
	if n.architecture, err = idefics(n.files, prepare.size, width, fast); err != nil {
		return nil, err
	}
	if fast { // scaling up and down again would be a good part of its time
		prepare.longest = 0
	}
	n.prepare, n.settings.Grid = prepare, n.side
	if err := n.files.findWeights(ctx, model); err != nil {
		return nil, err
	}
	hashes, err := cache.Hashes(ctx, slices.Concat(n.files.weights, []string{n.files.config}, others)...)
	if err != nil {
		return nil, err
	}
	e := &Encoder{settings: n.settings, prepare: prepare, network: n, tiles: tiles, format: n.format()}
	e.format.values = TilingValues + Tiling{tiles, tiles}.Count()*e.format.values
	e.pin = spec.Pin{Name: model.Name, Revision: model.Revision, Preprocessing: fmt.Sprint(prepare, " tiles ", tiles)}
	if fast {
		e.pin.Preprocessing += fmt.Sprint(" merging ", mergeVersion)
	}
	e.pin.SHA256, err = cache.Key(hashes)
	return e, err
}

// Weights returns the paths of a pretrained encoder's weights.
func (e *Encoder) Weights() []string { return e.network.files.weights }

// TileTokens counts the tokens that a tower makes of one tile.
func (e *Encoder) TileTokens() int { return e.network.side * e.network.side }
