package model_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/model"
	_ "github.com/caplab/caplab/internal/model/family"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/vlmtest"
	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/experiment"
)

// inKey has a change to each setting that a loaded model's captions depend on, by the family that it is tried on.
var inKey = map[string][]string{
	"conv": {
		"encoder.size=64", "data.max_words=9", "decoder.name=lstm", "decoder.layers=1", "decoder.width=128", "decoder.heads=4", "decoder.feed_forward=8",
		"decoder.dropout=0", "decoder.feature_dropout=0", "decoder.norm=post", "decoder.activation=relu", "decoder.positions=sinusoidal", "decoder.tied=false",
		"decoder.init_range=1", "search.beam=2", "search.length_penalty=1", "search.max_words=5", "search.ban_trigrams=true", "search.samples=2",
		"search.temperature=2", "search.top_k=3", "search.top_p=0.5", "search.seed=1", "search.consensus=true",
		"search.prefix=A", "search.ban_words=dog", "search.sentences=1", "search.max_chars=40", "search.rerank=fit",
	},
	"reranked": {"search.fit_model=OTHER", "search.fit_weight=1", "search.neighbours=2", "search.neighbours_weight=1"},
	"resnet":   {"encoder.name=vision/testdata/folders/siglip-vision", "encoder.grid=1", "encoder.resize=squash", "encoder.tune=1", "encoder.precision=float32", "encoder.standardize=false"},
	"smolvlm":  {"model.name=OTHER", "model.prompt=Why?", "model.tiles=2", "lora.rank=3", "lora.alpha=1", "model.detail=fast", "lora.from=answer"},
}

// These reach a caption only through the files that the key has digests of: the checkpoint, or the pretrained weights.
const throughWeights = `seed ensemble model.revision model.adapter encoder.revision encoder.width
	data.dir data.images data.captions data.image_field data.caption_field data.prompt_field data.features data.style data.drafts data.twins data.train_list data.val_list
	data.test_list data.val_share data.test_share data.split_seed data.train_limit data.val_limit data.min_count
	train.init train.epochs train.batch train.captions train.learning_rate train.warmup train.schedule train.encoder_learning_rate train.weight_decay
	train.beta1 train.beta2 train.clip_norm train.label_smoothing train.word_dropout train.flip train.average train.best_by train.patience train.stop_by
	self_critical.epochs self_critical.learning_rate self_critical.samples self_critical.temperature`

const noEffectOnCaptions = `name tags data.source data.max_lost train.keep_epochs train.checkpoint_seconds score.protocol score.metrics score.splits`

func TestEverySettingIsInTheKeyOrListedAsNotChangingCaptions(t *testing.T) {
	listed := strings.Fields(throughWeights + " " + noEffectOnCaptions)
	for _, assignment := range slices.Concat(slices.Collect(maps.Values(inKey))...) {
		key, _, _ := strings.Cut(assignment, "=")
		listed = append(listed, key)
	}
	e := experiment.Default()
	e.Model.Name, e.LoRA.Rank = "any", 1 // so that every section is there
	e.Data.PromptField, e.Model.Adapter = "a", "a"
	e.Search.Prefix, e.Search.BanWords, e.Search.Sentences, e.Search.MaxChars = "A", []string{"a"}, 1, 1 // which are stored only if they are set
	e.Search.Rerank = "both"
	e.Search = e.Search.Resolved()
	stored, err := json.Marshal(e)
	require.NoError(t, err)
	var sections map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(stored, &sections))
	var all []string
	for name, section := range sections {
		var keys map[string]json.RawMessage
		if json.Unmarshal(section, &keys) != nil || keys == nil {
			all = append(all, name)
		}
		for key := range keys {
			all = append(all, name+"."+key)
		}
	}
	require.ElementsMatch(t, listed, all, "a new setting goes into spec.Key and inKey, or else into one of the other lists")
}

func TestEachSettingOfTheKeyChangesIt(t *testing.T) {
	checkpoint, other := testenv.Write(t, t.TempDir(), "best.safetensors", "weights"), vlmtest.Folder(t)
	config, err := os.ReadFile(filepath.Join(other, "config.json"))
	require.NoError(t, err)
	testenv.Write(t, other, "config.json", strings.Replace(string(config), `"rope_theta": 100`, `"rope_theta": 10`, 1))
	bases := map[string][]string{
		"conv": {"encoder.name=conv"}, "reranked": {"encoder.name=conv", "search.rerank=both"},
		"resnet": {"encoder.name=vision/testdata/folders/resnet-gelu", "encoder.grid=0"}, "smolvlm": {"model.name=" + vlmtest.Folder(t)},
	}
	keyOf := func(set ...string) spec.Key {
		e := experiment.Default()
		for _, assignment := range set {
			require.NoError(t, e.Set(strings.Replace(assignment, "OTHER", other, 1)))
		}
		family, err := model.Choose(t.Context(), &e, nil)
		require.NoError(t, err)
		networks := []spec.Network{{Family: family.Name, Settings: e}}
		source, err := model.Open(t.Context(), xlatest.CPU(t), networks, nil, nil)
		require.NoError(t, err)
		m, err := source.Build(networks, model.Origin{Captions: []string{"a dog"}})
		require.NoError(t, err)
		defer m.Close()
		key, err := m.Key(t.Context(), e, checkpoint)
		require.NoError(t, err)
		return key
	}
	for name, changes := range inKey {
		base := keyOf(bases[name]...)
		require.Equal(t, base, keyOf(append(bases[name], "name=other", "score.protocol=nltk", "train.checkpoint_seconds=1")...))
		for _, change := range changes {
			require.NotEqual(t, base, keyOf(append(bases[name], change)...), change)
		}
	}
}
