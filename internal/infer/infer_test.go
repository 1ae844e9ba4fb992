package infer

import (
	"context"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/model"
	_ "github.com/caplab/caplab/internal/model/family"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/vlmtest"
	"github.com/caplab/caplab/internal/testenv/xlatest"
	"github.com/caplab/caplab/lib/experiment"
)

// tiny returns a pretrained captioner, its key and some photos, with an empty cache.
func tiny(t *testing.T, photos int) (m *model.Model, key spec.Key, requests []model.Request) {
	device, e := xlatest.CPU(t), experiment.Default()
	t.Setenv(cache.Env, t.TempDir())
	require.NoError(t, e.Set("model.name="+vlmtest.Folder(t), "model.prompt=What?", "data.max_words=6", "search.beam=1"))
	networks := []spec.Network{{Family: "smolvlm", Settings: e}}
	source, err := model.Open(t.Context(), device, networks, nil, nil)
	require.NoError(t, err)
	m, err = source.Build(networks, model.Origin{Published: true})
	require.NoError(t, err)
	t.Cleanup(m.Close)
	key, err = m.Key(t.Context(), e, "")
	require.NoError(t, err)
	for i := range photos {
		requests = append(requests, model.Request{Path: testenv.Write(t, t.TempDir(), "photo.png", testenv.PNG(t, i))})
	}
	return m, key, requests
}

func start(t *testing.T, m *model.Model, key spec.Key) *Engine {
	e, err := New(m, nil, key, key.Prompt, "", nil)
	require.NoError(t, err)
	t.Cleanup(e.Close)
	return e
}

func answer(ctx context.Context, e *Engine, requests ...model.Request) (all []Result, err error) {
	err = e.Stream(ctx, requests, func(_ int, results []Result) error { all = append(all, results...); return nil })
	return all, err
}

func cacheFiles(t *testing.T) []string {
	files, err := filepath.Glob(filepath.Join(os.Getenv(cache.Env), "captions", "*"))
	require.NoError(t, err)
	return files
}

// changes yields a copy of a key with each of its fields changed in turn.
func changes(key spec.Key) map[string]spec.Key {
	all := map[string]spec.Key{}
	var visit func(name string, value reflect.Value)
	visit = func(name string, value reflect.Value) {
		before := reflect.ValueOf(value.Interface())
		switch value.Kind() {
		case reflect.Slice:
			value.Set(reflect.ValueOf([]string{"dog"}))
		case reflect.Struct:
			for field, inner := range value.Fields() {
				visit(name+"."+field.Name, inner)
			}
			return
		case reflect.String:
			value.SetString(value.String() + "x")
		case reflect.Bool:
			value.SetBool(!value.Bool())
		case reflect.Int:
			value.SetInt(value.Int() + 1)
		case reflect.Uint64:
			value.SetUint(value.Uint() + 1)
		default:
			value.SetFloat(value.Float() + 0.5)
		}
		all[name] = key
		value.Set(before)
	}
	visit("Key", reflect.ValueOf(&key).Elem())
	return all
}

func TestEachFieldOfTheKeyGivesANewResult(t *testing.T) {
	m, key, requests := tiny(t, 1)
	const planted = "what the cache had"
	first := start(t, m, key)
	requests, err := first.complete(t.Context(), requests)
	require.NoError(t, err)
	first.cache.get(requests)
	require.NoError(t, first.cache.put(t.Context(), requests, [][]Candidate{{{Caption: planted}}}))
	requests[0].Prompt = ""

	same, err := answer(t.Context(), start(t, m, key), requests...)
	require.NoError(t, err)
	require.Equal(t, planted, same[0].Caption)
	all := changes(key)
	require.Len(t, all, 27)
	for field, changed := range all {
		e, err := New(m, nil, changed, changed.Prompt, "", nil)
		if changed.Search.Consensus { // which needs a run
			require.Error(t, err)
			own, err := openCache(changed)
			require.NoError(t, err)
			require.NotEqual(t, first.cache.path, own.path)
			continue
		}
		require.NoError(t, err)
		results, err := answer(t.Context(), e, requests...)
		e.Close()
		require.NoError(t, err)
		require.NotEqual(t, planted, results[0].Caption, field)
	}
}

func TestCallersNeverGetEachOthersPrompts(t *testing.T) {
	m, key, requests := tiny(t, 1)
	img, err := imagefile.Decode(requests[0].Path)
	require.NoError(t, err)
	e, prompts := start(t, m, key), []string{"", "Why?", "Name it.", "Is it red, or blue?"}
	ask := func(img image.Image, prompts ...string) (logProbs []float64) {
		var requests []model.Request
		for _, prompt := range prompts {
			requests = append(requests, model.Request{Image: img, Prompt: prompt})
		}
		results, err := answer(t.Context(), e, requests...)
		assert.NoError(t, err)
		for _, r := range results {
			logProbs = append(logProbs, r.LogProb)
		}
		return logProbs
	}
	together := ask(img, prompts...)
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(together))), len(prompts), "equal answers would hide a mix-up")
	var callers sync.WaitGroup
	for i := range 4 * len(prompts) {
		callers.Go(func() { assert.InDeltaSlice(t, together[i%4:][:1], ask(img, prompts[i%4]), 1e-4) })
	}
	callers.Wait()
	require.Empty(t, cacheFiles(t), "an upload leaves nothing behind")
}

func TestTheCacheIsOneFileAndMakesAgainWhatIsDamaged(t *testing.T) {
	m, key, requests := tiny(t, 12)
	for i := range requests {
		requests[i].Prompt = fmt.Sprint("What is ", i, "?")
	}
	want, err := answer(t.Context(), start(t, m, key), requests...)
	require.NoError(t, err)
	files := cacheFiles(t)
	require.Len(t, files, 1)
	content, err := os.ReadFile(files[0])
	require.NoError(t, err)
	require.Less(t, len(content), 4096)

	damaged := strings.Replace(string(content), `"caption":"`, `"caption":"x`, 1) + `{"Hash":"torn`
	require.NoError(t, os.WriteFile(files[0], []byte(damaged), 0o644))
	got, err := answer(t.Context(), start(t, m, key), requests...)
	require.NoError(t, err)
	require.Equal(t, want[0].Caption, got[0].Caption)
	require.Equal(t, want[1:], got[1:])
	content, err = os.ReadFile(files[0])
	require.NoError(t, err)
	require.Equal(t, 13, strings.Count(string(content), "\n"), "only that one was made again")
}
