package vision

import (
	"context"
	"fmt"
	"image"
	"image/color"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"github.com/kovidgoyal/imaging"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

const tinyViT = `"hidden_size": 8, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 32, "patch_size": 8`

var tinyConfigs = map[string]string{
	"siglip": `{"model_type": "siglip", "vision_config": {` + tinyViT + `}}`,
	"clip":   `{"model_type": "clip_vision_model", "projection_dim": 6, ` + tinyViT + `}`,
	"dinov2": `{"model_type": "dinov2", ` + tinyViT + `}`,
	"resnet": `{"model_type": "resnet", "embedding_size": 4, "hidden_sizes": [8, 16], "depths": [1, 2]}`,
}

// tinyModel saves a small network with random weights, in the hub's layout.
func tinyModel(t *testing.T, kind string, seed uint64) experiment.Encoder {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, "config.json", tinyConfigs[kind])
	testenv.Write(t, dir, "preprocessor_config.json", `{"size": 32, "crop_size": 32}`)
	files := modelFiles{config: filepath.Join(dir, configFile), tensors: []string{"vision_model.", "visual_projection.weight"}}
	a, err := families[kind].read(files, 32)
	require.NoError(t, err)
	scope := nn.NewScope(seed)
	a.stem(scope)
	a.body(scope, 0, len(a.blocks))
	a.head(scope)
	for i, param := range scope.Params() {
		values := xlatest.Normal(seed+uint64(i), product(param.Dims()))
		for j, value := range values {
			if values[j] = value / 4; strings.HasSuffix(param.Name(), "running_var") {
				values[j] = 1 + value*value
			}
		}
		param.Set(values)
	}
	require.NoError(t, scope.Save(filepath.Join(dir, "model.safetensors"), nil))
	return experiment.Encoder{Name: dir, Grid: 2, Precision: "float32", Standardize: true}
}

func photos(t *testing.T, count int) (paths []string) {
	t.Helper()
	dir := t.TempDir()
	for i := range count {
		paths = append(paths, testenv.Write(t, dir, fmt.Sprint(i, ".png"), testenv.PNG(t, i)))
	}
	return paths
}

// emptyCache moves the cache, once the plugin is open, and returns a function that lists its features.
func emptyCache(t *testing.T) (*nn.Device, func() []string) {
	t.Helper()
	device, dir := xlatest.CPU(t), t.TempDir()
	t.Setenv(cache.Env, dir)
	return device, func() []string {
		entries, err := filepath.Glob(filepath.Join(dir, "features/*/*/*/*"))
		require.NoError(t, err)
		return entries
	}
}

func cached(t *testing.T, device *nn.Device, settings experiment.Encoder, paths []string) (*Encoder, *Rows) {
	t.Helper()
	e, err := Open(t.Context(), settings, nil)
	require.NoError(t, err)
	t.Cleanup(e.Close)
	rows, err := e.Cached(t.Context(), device, paths, nil)
	require.NoError(t, err)
	return e, rows
}

func floats(t *testing.T, rows *Rows, position int) []float32 {
	t.Helper()
	values, err := rows.Floats(position)
	require.NoError(t, err)
	return values
}

func TestCacheIsKeyedByContentWeightsAndSettings(t *testing.T) {
	device, entries := emptyCache(t)
	settings, paths := tinyModel(t, "clip", 1), photos(t, 2)
	_, first := cached(t, device, settings, paths)
	require.Len(t, entries(), 2)

	e, renamed := cached(t, device, settings, []string{testenv.Write(t, t.TempDir(), "copy.jpg", testenv.PNG(t, 1))})
	require.Nil(t, e.network.program, "a copy under another name needs no network")
	require.Equal(t, floats(t, first, 1), floats(t, renamed, 0))

	pooledOnly := settings
	pooledOnly.Grid = 0
	e, pooled := cached(t, device, pooledOnly, paths)
	require.Nil(t, e.network.program, "rows with a grid hold the pooled vector")
	require.Equal(t, floats(t, first, 0)[:6], floats(t, pooled, 0))

	for name, change := range map[string]func(*experiment.Encoder){
		"weights":       func(s *experiment.Encoder) { s.Name = tinyModel(t, "clip", 2).Name },
		"preprocessing": func(s *experiment.Encoder) { s.Resize = "squash" },
		"grid":          func(s *experiment.Encoder) { s.Grid = 3 },
		"precision":     func(s *experiment.Encoder) { s.Precision = "float16" },
		"cut":           func(s *experiment.Encoder) { s.Tune = 1 },
	} {
		changed, before := settings, len(entries())
		change(&changed)
		cached(t, device, changed, paths)
		require.Len(t, entries(), before+2, name)
	}

	testenv.Write(t, filepath.Dir(paths[0]), "0.png", testenv.PNG(t, 99))
	_, edited := cached(t, device, settings, paths)
	require.NotEqual(t, floats(t, first, 0), floats(t, edited, 0))
}

func TestEncodingKeepsItsWorkWhenItStops(t *testing.T) {
	device, entries := emptyCache(t)
	settings, paths := tinyModel(t, "siglip", 1), photos(t, 22)
	e, err := Open(t.Context(), settings, nil)
	require.NoError(t, err)
	defer e.Close()

	_, err = e.Cached(t.Context(), device, append(slices.Clone(paths), testenv.Write(t, t.TempDir(), "empty.jpg", "")), nil)
	require.ErrorContains(t, err, "empty.jpg: the file is empty")
	kept := entries()
	require.NotEmpty(t, kept)
	require.Less(t, len(kept), len(paths))
	require.NoError(t, os.Truncate(kept[0], 3)) // as a power cut might
	untouched, err := os.Stat(kept[1])
	require.NoError(t, err)

	_, rows := cached(t, device, settings, paths)
	again, err := os.Stat(kept[1])
	require.NoError(t, err)
	require.True(t, os.SameFile(untouched, again))
	t.Setenv(cache.Env, t.TempDir())
	for i, path := range paths {
		alone, err := e.Cached(t.Context(), device, []string{path}, nil)
		require.NoError(t, err)
		require.InDeltaSlice(t, floats(t, alone, 0), floats(t, rows, i), 1e-4)
	}

	stopped, stop := context.WithCancel(t.Context())
	stop()
	_, err = e.Encode(stopped, device, []image.Image{image.NewGray(image.Rect(0, 0, 5, 5))})
	require.ErrorIs(t, err, context.Canceled)
}

// Before any step, a cut network must compute what the whole frozen one does.
func TestATunedEncoderStartsAsTheFrozenOne(t *testing.T) {
	device, _ := emptyCache(t)
	paths := photos(t, 5)
	for kind := range tinyConfigs {
		t.Run(kind, func(t *testing.T) {
			settings := tinyModel(t, kind, 1)
			features := func(tune int) ([]float32, nn.Scope) {
				settings.Tune = tune
				e, rows := cached(t, device, settings, paths)
				scope := nn.NewScope(0)
				tail := e.Tail(scope)
				require.NoError(t, tail.Start(device, rows))
				batch, err := rows.Batch(0, len(paths))
				require.NoError(t, err)
				values, err := nn.NewProgram(device, func(p *nn.Pass, in []*nn.Node) []*nn.Node {
					f := tail.Forward(p, in[0])
					return []*nn.Node{graph.Concatenate([]*nn.Node{f.Pooled, graph.Reshape(f.Grid, len(paths), -1)}, 1)}
				}).Floats(batch)
				require.NoError(t, err)
				return values, scope
			}
			frozen, frozenScope := features(0)
			tuned, tunedScope := features(2)
			require.InDeltaSlice(t, frozen, tuned, 2e-2)
			require.Zero(t, frozenScope.Count())
			require.Positive(t, tunedScope.Count())
			for _, param := range tunedScope.Trainable() {
				require.NotContains(t, param.Name(), "running_", "batch norm's statistics stay frozen")
			}
		})
	}
}

func TestConvolutionGradientsMatchFiniteDifferences(t *testing.T) {
	for _, c := range []struct{ side, kernel, stride int }{{6, 3, 2}, {5, 3, 2}, {4, 3, 1}, {4, 1, 2}, {5, 1, 2}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			xlatest.CheckGradients(t, func(in []*nn.Node) *nn.Node { return convolve(in[0], in[1], c.stride) },
				[]int{2, c.side, c.side, 2}, []int{c.kernel, c.kernel, 2, 3})
		})
	}
}

func TestShrinkAveragesOverlappingWindows(t *testing.T) {
	values, err := nn.NewProgram(xlatest.CPU(t), func(_ *nn.Pass, in []*nn.Node) []*nn.Node {
		return []*nn.Node{shrink(in[0], 3, 2)}
	}).Floats(nn.NewTensor([]float32{1, 2, 3, 4, 5, 6, 7, 8, 9}, 1, 9, 1))
	require.NoError(t, err)
	require.InDeltaSlice(t, []float32{3, 4, 6, 7}, values, 1e-6)
}

func TestEveryKindOfImageBecomesRGB(t *testing.T) {
	box := image.Rect(3, 5, 43, 25)
	for name, c := range map[string]struct {
		img interface {
			image.Image
			Set(x, y int, c color.Color)
		}
		fill color.Color
		want []uint8
	}{
		"grey":        {image.NewGray(box), color.Gray{Y: 90}, []uint8{90, 90, 90}},
		"16-bit grey": {image.NewGray16(box), color.Gray16{Y: 0x5a5a}, []uint8{90, 90, 90}},
		"16-bit":      {image.NewRGBA64(box), color.RGBA{200, 10, 20, 255}, []uint8{200, 10, 20}},
		"CMYK":        {image.NewCMYK(box), color.CMYK{M: 255, Y: 255}, []uint8{255, 0, 0}},
		"palette":     {image.NewPaletted(box, color.Palette{color.Black, color.RGBA{0, 0, 255, 255}}), color.RGBA{0, 0, 255, 255}, []uint8{0, 0, 255}},
		"transparent": {image.NewNRGBA(box), color.NRGBA{9, 9, 9, 0}, []uint8{255, 255, 255}},
		"translucent": {image.NewNRGBA(box), color.NRGBA{255, 0, 0, 128}, []uint8{255, 127, 127}},
		"long strip":  {image.NewGray(image.Rect(0, 0, 50_000, 1)), color.Gray{Y: 90}, []uint8{90, 90, 90}},
	} {
		bounds := c.img.Bounds()
		for i := range bounds.Dx() * bounds.Dy() {
			c.img.Set(bounds.Min.X+i%bounds.Dx(), bounds.Min.Y+i/bounds.Dx(), c.fill)
		}
		for _, shortest := range []int{0, 10} {
			p := preprocessing{size: 8, shortest: shortest, filter: bicubic}
			pixels := p.square(c.img)
			require.InDeltaSlice(t, slices.Repeat(c.want, 64), pixels, 1, name)
		}
	}
}

func TestAModelThatCannotBeUsedSaysWhatWould(t *testing.T) {
	open := func(settings experiment.Encoder) error {
		_, err := Open(t.Context(), settings, nil)
		return err
	}
	settings := tinyModel(t, "siglip", 1)
	require.ErrorContains(t, open(experiment.Encoder{Name: settings.Name, Grid: 5}), "sees only 4×4 regions")
	require.ErrorContains(t, open(experiment.Encoder{Name: settings.Name, Tune: 3}), "has only 2 blocks")
	require.ErrorContains(t, open(experiment.Encoder{Name: "no such folder"}), "neither a folder nor a hub name")

	require.NoError(t, os.Rename(filepath.Join(settings.Name, "model.safetensors"), filepath.Join(settings.Name, "pytorch_model.bin")))
	require.ErrorContains(t, open(settings), "save_pretrained")
	testenv.Write(t, settings.Name, "config.json", `{"model_type": "swin"}`)
	require.ErrorContains(t, open(settings), `model_type "swin"; caplab reads a model.safetensors of type clip, dinov2, resnet, siglip`)
	testenv.Write(t, settings.Name, "config.json", "{\n\"model_type\": \"siglip\",\n}")
	require.ErrorContains(t, open(settings), "config.json:3: not valid JSON")
}

func TestFlippedSeesTheMirrorImageAndHasItsOwnCache(t *testing.T) {
	device, _ := emptyCache(t)
	e, err := Open(t.Context(), tinyModel(t, "siglip", 1), nil)
	require.NoError(t, err)
	defer e.Close()
	paths := photos(t, 1)
	first := func(rows *Rows, err error) []float32 {
		require.NoError(t, err)
		values, err := rows.Floats(0)
		require.NoError(t, err)
		return values
	}
	img, err := imagefile.Decode(paths[0])
	require.NoError(t, err)
	plain, flipped := first(e.Cached(t.Context(), device, paths, nil)), first(e.Flipped().Cached(t.Context(), device, paths, nil))
	require.NotEqual(t, plain, flipped)
	require.InDeltaSlice(t, first(e.Encode(t.Context(), device, []image.Image{imaging.FlipH(img)})), flipped, 1e-4)
}

func TestTwoDevicesEncodeWhatOneDoes(t *testing.T) {
	two, err := nn.OpenSeveral(t.Context(), "cpu", 2, nil)
	require.NoError(t, err)
	settings, paths := tinyModel(t, "siglip", 1), photos(t, 11)
	one, _ := emptyCache(t)
	_, want := cached(t, one, settings, paths)
	emptyCache(t)
	_, got := cached(t, two, settings, paths)
	for i := range paths {
		require.InDeltaSlice(t, floats(t, want, i), floats(t, got, i), 1e-4)
	}
}
