package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/caplab/caplab/internal/base/tensorfile"
	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/testenv/servertest"
	"github.com/caplab/caplab/internal/testenv/vlmtest"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/review"
	"github.com/caplab/caplab/lib/track"
)

func firstCaption(t *testing.T, args ...string) string {
	t.Helper()
	return asJSON[[]captioned](t, append([]string{"caption"}, args...)...)[0].Caption
}

func setJSON(t *testing.T, path, key, value string) {
	edited, err := sjson.SetRaw(contentOf(t, path), key, value)
	require.NoError(t, err)
	testenv.Write(t, ".", path, edited)
}

func TestModelFoldersAsPeopleSaveThem(t *testing.T) {
	for name, want := range map[string]string{"merged-v5": "A red sign.", "added-token": "A red zorblax here.", "adapter-beside-weights": "A red sign."} {
		t.Run(name, func(t *testing.T) {
			inCase(t, name)
			require.Equal(t, want, firstCaption(t, "model", "photos"))
		})
	}
	t.Run("adapter-as-model", func(t *testing.T) {
		inCase(t, "adapter-as-model")
		t.Setenv("HF_HUB_OFFLINE", "1")
		require.Contains(t, fails(t, "caption", "adapter", "photos"), "is an adapter of m/tiny")
		require.NoError(t, os.CopyFS("m/tiny", os.DirFS(testenv.Shared(t, "cases/adapter-with-tower/model"))))
		require.Equal(t, "A red sign.", firstCaption(t, "adapter", "photos"))
	})
	t.Run("adapter-bin", func(t *testing.T) {
		s := inCase(t, "adapter-bin")
		require.Contains(t, fails(t, "caption", "model", "data", "--set", "train.init=adapter"), "save it as safetensors")
		require.Contains(t, fails(t, s.trainArgs("--data", "data", "--set", "model.name=model", "--set", "train.init=adapter")...), "save it as safetensors")
	})
}

func TestAnAdapterIsAppliedWholeOrRefused(t *testing.T) {
	s := inCase(t, "adapter-with-tower")
	require.Equal(t, "A red shape.", firstCaption(t, "model", "data"))
	require.Equal(t, "A red sign.", firstCaption(t, "model", "data", "--set", "train.init=adapter"))
	succeeds(t, s.trainArgs("--data", "data", "--set", "model.name=model", "--set", "train.init=adapter", "--set", "train.epochs=0", "--set", "data.max_words=20")...)
	succeeds(t, "pack", "your-own", "--with-encoder", "--out", "pack")
	succeeds(t, "pack", "your-own", "--merged", "--out", "merged")
	for _, model := range []string{"your-own", "pack", "merged"} {
		require.Equal(t, "A red sign.", firstCaption(t, model, "data"), model)
	}

	refused := func(why string) {
		t.Helper()
		require.Contains(t, fails(t, "caption", "model", "data", "--set", "model.adapter=adapter"), why)
		require.Contains(t, fails(t, s.trainArgs("--data", "data", "--set", "model.name=model", "--set", "train.init=adapter")...), why)
	}
	setJSON(t, "adapter/adapter_config.json", "base_model_name_or_path", fmt.Sprintf("%q", s.model))
	refused("the adapter was trained on " + s.model)
	setJSON(t, "adapter/adapter_config.json", "base_model_name_or_path", `"m/tiny"`)
	setJSON(t, "model/config.json", "_name_or_path", `"m/large"`)
	refused("trained on m/tiny, and the model is m/large")
	setJSON(t, "model/config.json", "_name_or_path", `"m/tiny"`)

	require.NoError(t, os.Rename("adapter/adapter_model.safetensors", "whole.safetensors"))
	whole, err := tensorfile.Open("whole.safetensors")
	require.NoError(t, err)
	defer whole.Close()
	a, _ := whole.Tensor(whole.Names()[0])
	for why, tensors := range map[string]map[string]tensorfile.Tensor{
		"matches nothing in the model": {}, "without its other half": {whole.Names()[0]: a},
		"matches nothing in this model": {"base_model.model.encoder.q.lora_A.weight": a}, "where this model has": {"base_model.model.lm_head.weight": a},
	} {
		require.NoError(t, tensorfile.Write("adapter/adapter_model.safetensors", tensors, nil))
		refused(why)
	}
}

func TestAFoldersOwnSettingsAreHonouredOrRefused(t *testing.T) {
	s := inCase(t, "merged-v5")
	setJSON(t, "model/generation_config.json", "max_new_tokens", "8")
	require.Equal(t, "A red", firstCaption(t, "model", "photos"))
	require.Equal(t, "A red sign.", firstCaption(t, "model", "photos", "--set", "search.max_words=20"))
	setJSON(t, "model/generation_config.json", "repetition_penalty", "1.2")
	require.Contains(t, fails(t, "caption", "model", "photos"), "generation_config.json: repetition_penalty is not supported")

	s.addPhotos(0, 8)
	s.captionByHand("D/captions.csv", 0, 8)
	succeeds(t, s.trainArgs()...)
	testenv.Write(t, s.model, "chat_template.jinja", "Question: {{ messages }}")
	require.Contains(t, fails(t, s.captionArgs("D")...), "chat_template.jinja: the chat template is not SmolVLM's")
	succeeds(t, "caption", "your-own", "D")
}

func TestABaseIsComparedOnARunsOwnImages(t *testing.T) {
	s := newStudio(t, 20)
	s.captionByHand("D/captions.csv", 0, 20)
	tuned := asJSON[track.Run](t, s.trainArgs("--set", "model.prompt=Why?")...)
	s.addPhotos(20, 40)
	s.captionByHand("D/captions.csv", 0, 40)
	c := asJSON[results.Comparison](t, "compare", s.model, "your-own")
	require.Len(t, c.Rows, 2)
	base, err := track.Open("").Find(filepath.Base(s.model) + "-baseline")
	require.NoError(t, err)
	theirs, err := results.Of(base, "val")
	require.NoError(t, err)
	ours, err := results.Of(&tuned, "val")
	require.NoError(t, err)
	require.Equal(t, "Why?", theirs.Source.Model.Prompt)
	require.Len(t, theirs.Items, len(ours.Items))
	for i := range ours.Items {
		require.Equal(t, ours.Items[i].ID, theirs.Items[i].ID)
	}
	succeeds(t, "compare", s.model, "your-own")
	require.Len(t, asJSON[[]track.Run](t, "runs"), 2, "the same task finds the same run")
	require.Equal(t, firstCaption(t, s.model, "D", "--prompt", "Why?", "--set", "data.max_words=8"), firstCaption(t, base.ID, "D"))
	succeeds(t, "export", "--out", "tables")
	succeeds(t, "report", "--out", "report.html")

	require.Contains(t, fails(t, "eval", s.model), "--data DIR")
	require.Contains(t, fails(t, "compare", s.model, vlmtest.Folder(t)), "--refs DIR")
	require.Len(t, asJSON[results.Scored](t, "eval", s.model, "--data", "D", "--set", "score.metrics=quick", "--set", "data.max_words=8").PerImage, 4)
}

func TestAMergedPackCaptionsAsItsRun(t *testing.T) {
	s := newStudio(t, 12)
	s.captionByHand("D/captions.csv", 0, 12)
	testenv.Write(t, s.model, "README.md", "---\nlicense: mit\n---\n")
	const prompt = "Say \"what\" ``` it is."
	succeeds(t, s.trainArgs("--set", "train.epochs=5", "--set", "train.learning_rate=1e-2", "--set", "model.prompt="+prompt, "--set", "model.tiles=2")...)
	succeeds(t, "pack", "your-own", "--merged", "--out", "merged")
	succeeds(t, "pack", "your-own", "--out", "pack")
	want := asJSON[[]captioned](t, "caption", "your-own", "D")
	require.NoError(t, os.RemoveAll(s.model))
	for i, got := range asJSON[[]captioned](t, "caption", "merged", "D") {
		require.Equal(t, want[i].Caption, got.Caption)
		require.Equal(t, want[i].TrainedOn, got.TrainedOn)
	}
	require.Contains(t, fails(t, "eval", "merged", "--data", "D", "--set", "data.val_list="+testenv.Write(t, ".", "val.txt", trainedImage(want)), "--split", "val"), "trained on")
	require.NoFileExists(t, "merged/adapter_config.json")
	for _, dir := range []string{"merged", "pack"} {
		card := contentOf(t, dir+"/README.md")
		for _, part := range []string{"license: mit", "```` " + prompt + " ````", "learned from 10 images", "On 2 val images", "````python"} {
			require.Contains(t, card, part)
		}
		require.Equal(t, dir == "pack", strings.Contains(card, "PeftModel"))
		require.NotContains(t, card, filepath.Dir(s.model))
	}

	s.model = vlmtest.Folder(t)
	succeeds(t, s.trainArgs("--set", "name=answer", "--set", "lora.from=answer")...)
	require.Regexp(t, "lora.from=answer.* caplab train your-own --data /.*D --set model.name=/", fails(t, "pack", "answer", "--merged", "--out", "no"))
	require.NoDirExists(t, "no")
	succeeds(t, s.trainArgs("--set", "name=fast", "--set", "model.detail=fast")...)
	require.Contains(t, succeeds(t, "pack", "fast", "--merged", "--out", "fast").stderr, "other runtimes use the full tower")
}

func trainedImage(all []captioned) string {
	for _, c := range all {
		if c.TrainedOn {
			return filepath.Base(c.Image)
		}
	}
	return ""
}

func TestAServersModelTeachesASmallOne(t *testing.T) {
	s, server := newStudio(t, 30), servertest.Start(t)
	t.Setenv("CAPLAB_SERVER_KEY", "sk-never-stored")
	server.Next(servertest.Reply("I cannot describe this.", "stop"))
	require.Contains(t, fails(t, "caption", "big", "D", "--server", server.URL, "--out", "D/captions.csv"), "the model refused")
	require.Len(t, s.open("D/captions.csv"), 1+29)
	succeeds(t, "caption", "big", "D", "--server", server.URL, "--out", "D/captions.csv")

	const use = "--set=data.drafts=use"
	require.Empty(t, asJSON[track.Run](t, s.trainArgs(use)...).Scores, "drafts are no references")
	require.Contains(t, fails(t, "eval", "your-own"), "only people's captions are references")
	rows := s.open("D/captions.csv")
	for i := range 10 {
		rows[1+i][1] = personal(i)
	}
	s.save("D/captions.csv", rows)
	student := asJSON[track.Run](t, s.trainArgs(use, "--set", "name=student")...)
	require.Equal(t, map[string]int{"big": 20}, results.DraftsOf(&student))
	own, err := results.Of(&student, "val")
	require.NoError(t, err)
	for _, item := range own.Items {
		require.Contains(t, item.References[0], "My own words")
	}
	require.Len(t, asJSON[results.Comparison](t, "compare", "student", "big", "--server", server.URL).Rows, 2)
	succeeds(t, "pack", "student", "--out", "pack")
	require.Contains(t, contentOf(t, "pack/README.md"), "20 by big")
	for _, dir := range []string{".", os.Getenv("CAPLAB_RUNS")} {
		for name, content := range filesOf(t, dir) {
			require.NotContains(t, content, "sk-never-stored", name)
		}
	}
}

func TestAReviewDraftsAtAServerAndNeverRemembersWhere(t *testing.T) {
	_, server := newStudio(t, 5), servertest.Start(t)
	server.Next(servertest.Reply("", "stop"))
	r, err := review.Open(t.Context(), lab.Lab{Status: new(strings.Builder)}, "D", review.Options{Model: "big", Server: lab.Server{URL: server.URL}, Set: []string{"search.prefix=Ohwx"}})
	require.NoError(t, err)
	defer r.Close()
	require.NoError(t, r.DraftAll(t.Context()))
	tally, err := r.Deliver(t.Context(), review.Delivery{Sidecars: true, All: true})
	require.NoError(t, err)
	require.Equal(t, []int{5, 4}, []int{r.Counts().Drafts, tally.Sidecars})
	server.Take()

	require.NotContains(t, contentOf(t, "D/.caplab.rounds"), "127.0.0.1")
	require.Contains(t, fails(t, "review", "D", "--out", "all.csv", "--all"), "--server URL")
	succeeds(t, "review", "D", "--out", "all.csv", "--all", "--server", server.URL)
	require.Equal(t, 5, strings.Count(contentOf(t, "all.csv"), "Ohwx A thing"))
	asked, _ := server.Take()
	require.Len(t, asked, 1)
}

func TestAMergedPackShowsOtherRuntimesOneTile(t *testing.T) {
	s := inCase(t, "merged-v5")
	s.addPhotos(0, 8)
	s.captionByHand("D/captions.csv", 0, 8)
	succeeds(t, s.trainArgs("--set", "model.name=model")...)
	succeeds(t, "pack", "your-own", "--merged", "--out", "merged")
	before, forTransformers := gjson.Get(contentOf(t, "model/processor_config.json"), "image_processor"), gjson.Parse(contentOf(t, "merged/preprocessor_config.json"))
	require.Equal(t, gjson.False, forTransformers.Get("do_image_splitting").Type)
	require.JSONEq(t, before.Get("size").Raw, forTransformers.Get("size").Raw)
	require.JSONEq(t, before.Get("max_image_size").Raw, gjson.Get(contentOf(t, "merged/processor_config.json"), "size").Raw)
	require.Equal(t, firstCaption(t, "your-own", "photos"), firstCaption(t, "merged", "photos"))
}
