package vision

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/base/tensorfile"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/experiment"
	"github.com/caplab/caplab/lib/nn"
)

func copyOf(t *testing.T, folder string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", folder))))
	return dir
}

// amend sets keys at the top of a JSON file.
func amend(t *testing.T, dir, name, keys string) {
	t.Helper()
	var file map[string]json.RawMessage
	require.NoError(t, fileio.ParseJSONFile(filepath.Join(dir, name), &file))
	require.NoError(t, json.Unmarshal([]byte("{"+keys+"}"), &file))
	content, err := json.Marshal(file)
	require.NoError(t, err)
	testenv.Write(t, dir, name, content)
}

func embed(t *testing.T, dir string, trained *spec.Pin) (*Encoder, []float32) {
	t.Helper()
	e, err := OpenAsTrained(t.Context(), experiment.Encoder{Name: dir, Precision: "float32"}, trained, nil)
	require.NoError(t, err)
	defer e.Close()
	img, err := imagefile.Decode("testdata/pic.png")
	require.NoError(t, err)
	rows, err := e.Encode(t.Context(), xlatest.CPU(t), []image.Image{img})
	require.NoError(t, err)
	return e, floats(t, rows, 0)
}

func requireAsTransformers(t *testing.T, dir string) *Encoder {
	t.Helper()
	stored, err := openArray(filepath.Join(dir, "want.npy"))
	require.NoError(t, err)
	want, err := stored.row(0)
	require.NoError(t, err)
	e, got := embed(t, dir, nil)
	require.Len(t, got, len(want))
	t.Logf("relative error %.1e", relativeError(got, want))
	require.Less(t, relativeError(got, want), 0.01)
	return e
}

func TestFoldersGiveWhatTransformersDoes(t *testing.T) {
	folders, err := filepath.Glob("testdata/folders/*")
	require.NoError(t, err)
	require.Len(t, folders, 13)
	for _, dir := range folders {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			e := requireAsTransformers(t, dir)
			pack := t.TempDir()
			for _, path := range e.Files() {
				content, err := os.ReadFile(path)
				require.NoError(t, err)
				testenv.Write(t, pack, filepath.Base(path), content)
			}
			for _, trained := range []*spec.Pin{nil, new(e.Pin())} {
				again, err := OpenAsTrained(t.Context(), experiment.Encoder{Name: pack}, trained, nil)
				require.NoError(t, err)
				require.Equal(t, e.Pin().Preprocessing, again.Pin().Preprocessing)
				require.Equal(t, e.prepare, again.prepare)
			}
		})
	}
}

func TestShardedWeightsUnderTheirNewNames(t *testing.T) {
	dir := copyOf(t, "folders/dino-no-crop")
	whole, err := tensorfile.Open(filepath.Join(dir, weightsFile))
	require.NoError(t, err)
	defer whole.Close()
	rename := strings.NewReplacer("attention.query", "q_proj", "attention.key", "k_proj", "attention.value", "v_proj", "output.dense", "o_proj")
	shards, where := map[string]map[string]tensorfile.Tensor{}, map[string]string{}
	for i, name := range whole.Names() {
		shard := fmt.Sprintf("model-%05d-of-00003.safetensors", 1+i%3)
		if shards[shard] == nil {
			shards[shard] = map[string]tensorfile.Tensor{}
		}
		shards[shard][rename.Replace(name)], _ = whole.Tensor(name)
		where[rename.Replace(name)] = shard
	}
	for name, tensors := range shards {
		require.NoError(t, tensorfile.Write(filepath.Join(dir, name), tensors, nil))
	}
	index, err := json.Marshal(map[string]map[string]string{"weight_map": where})
	require.NoError(t, err)
	testenv.Write(t, dir, shardIndexFile, index)
	require.NoError(t, os.Remove(whole.Path))
	e := requireAsTransformers(t, dir)
	require.Len(t, e.Files(), 6)

	const last = "model-00003-of-00003.safetensors"
	require.NoError(t, tensorfile.Write(filepath.Join(dir, last), shards[last], map[string]string{"changed": "yes"}))
	changed, err := Open(t.Context(), e.settings, nil)
	require.NoError(t, err)
	require.NotEqual(t, e.Pin().SHA256, changed.Pin().SHA256)

	require.NoError(t, os.Remove(filepath.Join(dir, last)))
	_, err = Open(t.Context(), e.settings, nil)
	require.ErrorContains(t, err, "has no "+last)
	amend(t, dir, shardIndexFile, `"weight_map": {"x": "../elsewhere.safetensors"}`)
	_, err = Open(t.Context(), e.settings, nil)
	require.ErrorContains(t, err, "is not beside its config.json")
}

func TestLanczosIsPillows(t *testing.T) {
	original, err := imagefile.Decode("testdata/pic.png")
	require.NoError(t, err)
	resized, err := imagefile.Decode("testdata/pic-lanczos.png")
	require.NoError(t, err)
	distance := func(f filter) (mean float64) {
		p := preprocessing{size: 32, filter: f}
		got, want := p.square(original), p.square(resized)
		for i := range got {
			mean += float64(max(got[i], want[i])-min(got[i], want[i])) / float64(len(got))
		}
		return mean
	}
	require.Less(t, distance(lanczos), 0.1)
	require.Greater(t, distance(bicubic), 0.3)
}

func TestEachKeyIsHonouredOrRefusedByName(t *testing.T) {
	const clip, dino, resnet, siglip = "clip-vision-resaved", "dino-no-rescale", "resnet-gelu", "siglip-vision"
	open := func(folder, file, keys string) (*Encoder, error) {
		dir := copyOf(t, "folders/"+folder)
		amend(t, dir, file, keys)
		return Open(t.Context(), experiment.Encoder{Name: dir}, nil)
	}
	for _, c := range []struct{ folder, file, keys, want string }{
		{siglip, imageProcessorFile, `"resample": 1`, "filter 1"},
		{siglip, imageProcessorFile, `"size": 32, "image_processor_type": "ViTImageProcessorFast"`, "size 32 shortest 0"},
		{siglip, imageProcessorFile, `"image_mean": 0.25, "image_std": [2]`, "mean [0.25 0.25 0.25] deviation [2 2 2]"},
		{siglip, imageProcessorFile, `"rescale_factor": 0.00784313725490196`, "mean [0.25 0.25 0.25] deviation [0.25 0.25 0.25]"},
		{siglip, imageProcessorFile, `"do_center_crop": true, "crop_size": 32, "size": [40, 50]`, "stretch 50 by 40"},
		{siglip, imageProcessorFile, `"do_pad": true`, "size 32 shortest 0"},
		{dino, imageProcessorFile, `"size": 40`, "size 32 shortest 40"},
		{dino, imageProcessorFile, `"size": 40, "default_to_square": true`, "stretch 40 by 40"},
		{dino, imageProcessorFile, `"size": [48, 48], "do_center_crop": null, "do_normalize": null`, "size 48 shortest 0 filter 3 mean [0 0 0]"},
		{clip, imageProcessorFile, `"use_square_size": true`, "stretch 224 by 224"},
		{resnet, imageProcessorFile, `"crop_pct": 0.5`, "size 56 shortest 112"},
		{resnet, configFile, `"hidden_act": "silu"`, "with hidden_act silu"},
		{"clip-classifier", configFile, `"vision_config_dict": {"hidden_size": 16, "num_attention_heads": 4, "image_size": 32, "patch_size": 8}`, "num_attention_heads 4"},
	} {
		e, err := open(c.folder, c.file, c.keys)
		require.NoError(t, err, c.keys)
		require.Contains(t, e.Pin().Preprocessing, c.want, c.keys)
	}
	for _, c := range []struct{ folder, file, keys string }{ // the first key is the one at fault
		{clip, imageProcessorFile, `"do_resize": false`},
		{clip, imageProcessorFile, `"do_center_crop": false`},
		{clip, imageProcessorFile, `"resample": 0`},
		{clip, imageProcessorFile, `"size": {"shortest_edge": 32, "longest_edge": 40}`},
		{clip, imageProcessorFile, `"size": {"max_height": 32, "max_width": 32}`},
		{clip, imageProcessorFile, `"size": 100000`},
		{clip, imageProcessorFile, `"crop_size": 16`},
		{dino, imageProcessorFile, `"crop_size": 48`},
		{dino, imageProcessorFile, `"crop_size": {"height": 32, "width": 24}`},
		{clip, imageProcessorFile, `"do_pad": true, "pad_size": 64`},
		{clip, imageProcessorFile, `"image_mean": [0.5, 0.5]`},
		{clip, imageProcessorFile, `"image_std": 0`},
		{clip, imageProcessorFile, `"rescale_factor": 0`},
		{clip, imageProcessorFile, `"do_normalize": "no"`},
		{clip, imageProcessorFile, `"image_processor_type": "BlipImageProcessor"`},
		{clip, imageProcessorFile, `"auto_map": {"AutoImageProcessor": "mine.Processor"}`},
		{resnet, imageProcessorFile, `"crop_pct": 0`},
		{resnet, imageProcessorFile, `"do_center_crop": true, "crop_size": 32`},
		{resnet, configFile, `"hidden_act": "mish"`},
		{resnet, configFile, `"downsample_in_bottleneck": true`},
		{resnet, configFile, `"downsample_in_first_stage": true`},
		{resnet, configFile, `"layer_type": "preactivation"`},
		{resnet, configFile, `"num_channels": 1`},
		{resnet, configFile, `"depths": [1, 1000000000]`},
		{dino, configFile, `"qkv_bias": false`},
		{dino, configFile, `"use_swiglu_ffn": true`},
		{dino, configFile, `"patch_size": [8, 4]`},
		{dino, configFile, `"is_causal": true`},
		{dino, configFile, `"quantization_config": {"load_in_8bit": true}`},
		{dino, configFile, `"transformers_weights": "other.safetensors"`},
		{dino, configFile, `"auto_map": {"AutoModel": "mine.Model"}`},
		{siglip, configFile, `"vision_use_head": false`},
		{siglip, configFile, `"num_hidden_layers": 1000000000`},
	} {
		_, err := open(c.folder, c.file, c.keys)
		require.ErrorContains(t, err, c.file, c.keys)
		require.ErrorContains(t, err, strings.Split(c.keys, `"`)[1], c.keys)
	}
	_, err := open(siglip, configFile, `"hidden_size": 10000000`)
	require.ErrorContains(t, err, "too large for this machine")
}

func TestAStoredRunKeepsWhatItWasTrainedOn(t *testing.T) {
	var released map[string]struct {
		Preprocessing string
		Pooled        []float32
	}
	require.NoError(t, fileio.ParseJSONFile("testdata/first-release.json", &released))
	require.Len(t, released, 3)
	for name, want := range released {
		dir := copyOf(t, "folders/"+name)
		fresh, err := Open(t.Context(), experiment.Encoder{Name: dir}, nil)
		require.NoError(t, err)
		require.NotEqual(t, want.Preprocessing, fresh.Pin().Preprocessing, "a new run must not be taken for the old one")

		amend(t, dir, imageProcessorFile, `"do_pad": true, "pad_size": 500`) // which is now refused
		e, got := embed(t, dir, &spec.Pin{Preprocessing: want.Preprocessing})
		require.Equal(t, want.Preprocessing, e.Pin().Preprocessing)
		require.Less(t, relativeError(got, want.Pooled), 1e-5, name)
	}
	_, err := parsePreprocessing("size 99999 shortest 0 filter 3 mean [0 0 0] deviation [1 1 1]")
	require.ErrorContains(t, err, "is damaged")
}

// The pins and the graphs are parts of every stored run's fingerprint. These are the first release's.
func TestStockEncodersKeepTheirPinsAndGraphs(t *testing.T) {
	const halves, imageNet = "mean [0.5 0.5 0.5] deviation [0.5 0.5 0.5]", "mean [0.485 0.456 0.406] deviation [0.229 0.224 0.225]"
	for _, c := range []struct{ name, tensors, preprocessing, tail, whole string }{
		{"siglip", "vision_model.x", "size 224 shortest 0 filter 3 " + halves, "17fd209f729d2410", "50d4c2fb221a6c26"},
		{"siglip2", "vision_model.x", "size 224 shortest 0 filter 2 " + halves, "17fd209f729d2410", "50d4c2fb221a6c26"},
		{"dinov2", "x", "size 224 shortest 256 filter 3 " + imageNet, "a48cae790c7b9009", "52e00deadaf51e7c"},
		{"resnet", "resnet.x", "size 224 shortest 256 filter 3 " + imageNet, "85bd06f13bf746f9", "51ecd869f500229e"},
		{
			"clip", "vision_model.x visual_projection.weight",
			"size 224 shortest 224 filter 3 mean [0.48145467 0.4578275 0.40821072] deviation [0.26862955 0.2613026 0.2757771]", "b50f495ebe42c49b", "9f00742fdbfbbd72",
		},
		{experiment.ConvEncoder, "", "size 64 shortest 0 filter 3 mean [0 0 0] deviation [0 0 0]", "f59568b6f375d8c9", ""},
	} {
		settings, hash := experiment.Encoder{Name: c.name, Grid: 2, Precision: "float16", Standardize: true, Size: 64, Width: 32}, ""
		if c.name != experiment.ConvEncoder { // a digest needs the names in the weights, and not their values
			settings.Name, settings.Tune = copyOf(t, "stock/"+c.name), 2
			names := nn.NewScope(0)
			for name := range strings.FieldsSeq(c.tensors) {
				names.Param(name, loaded, 1)
			}
			require.NoError(t, names.Save(filepath.Join(settings.Name, weightsFile), nil))
			content, err := os.ReadFile(filepath.Join(settings.Name, weightsFile))
			require.NoError(t, err)
			hash = fmt.Sprintf("%x", sha256.Sum256(content))
		}
		e, err := Open(t.Context(), settings, nil)
		require.NoError(t, err)
		require.Equal(t, spec.Pin{Name: settings.Name, SHA256: hash, Preprocessing: c.preprocessing}, e.Pin())

		digest := func(input *nn.Tensor, build func(*nn.Pass, *nn.Node) []*nn.Node) string {
			digest, err := nn.NewProgram(xlatest.CPU(t), func(p *nn.Pass, in []*nn.Node) []*nn.Node { return build(p, in[0]) }).Digest(input)
			require.NoError(t, err)
			return digest[:16]
		}
		tail := e.Tail(nn.NewScope(0))
		rows, err := e.Blank().Batch(0, 2)
		require.NoError(t, err)
		require.Equal(t, c.tail, digest(rows, func(p *nn.Pass, rows *nn.Node) []*nn.Node {
			features := tail.Forward(p, rows)
			return []*nn.Node{features.Pooled, features.Grid}
		}), c.name)
		if e.network != nil {
			scope := nn.NewScope(0)
			stem, rest := e.network.stem(scope), e.network.features(scope, 0)
			require.Equal(t, c.whole, digest(nn.NewTensor(make([]uint8, 224*224*3), 1, 224, 224, 3), func(p *nn.Pass, pixels *nn.Node) []*nn.Node {
				return []*nn.Node{rest(p, stem(p, e.prepare.normalize(pixels)))}
			}), c.name)
		}
	}
}

func FuzzProcessorFile(f *testing.F) {
	f.Add(`{"size": {"height": 40, "width": 50}, "crop_size": 32, "image_mean": [0.1, 0.2, 0.3], "rescale_factor": 0.5}`)
	f.Add(`{"image_processor": {"image_processor_type": "ConvNextImageProcessor", "size": 224, "crop_pct": 0.9}}`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		p, err := readPreprocessing(testenv.Write(t, dir, processorFile, content), bitProcessor)
		if err == nil { // a run must be able to read back whatever it pins
			again, err := parsePreprocessing(p.String())
			require.NoError(t, err)
			require.Equal(t, p.String(), again.String())
		}
	})
}
