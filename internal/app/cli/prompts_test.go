package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/testenv"
	"github.com/caplab/caplab/internal/view/captionview"
	"github.com/caplab/caplab/lib/dataset"
	"github.com/caplab/caplab/lib/lab"
	"github.com/caplab/caplab/lib/results"
	"github.com/caplab/caplab/lib/review"
	"github.com/caplab/caplab/lib/track"
)

func TestEachLayoutOfQuestionsGivesThePromptAndTheAnswer(t *testing.T) {
	newStudio(t, 1)
	for name, record := range map[string]string{
		"LLaVA":     `{"id": "1", "image": "p000.png", "conversations": [{"from": "human", "value": "<image>\nWhy so?"}, {"from": "gpt", "value": "Red"}, {"from": "human", "value": "And?"}, {"from": "gpt", "value": "No more."}]}`,
		"ms-swift":  `{"messages": [{"role": "system", "content": "You are a helpful one."}, {"role": "user", "content": "Why so?<image>"}, {"role": "assistant", "content": "Red"}], "images": ["p000.png"]}`,
		"its query": `{"query": "Why so?", "response": "Red", "history": [], "images": ["p000.png"]}`,
		"typed":     `{"messages": [{"role": "user", "content": [{"type": "image", "image": "p000.png"}, {"type": "text", "text": "Why so?"}]}, {"role": "assistant", "content": [{"type": "text", "text": "Red"}]}]}`,
		"as typed":  `{"image": "p000.png", "conversations": [{"from": " Human: ", "value": "Why so?"}, {"from": "GPT", "value": "Red"}]}`,
		"maestro":   `{"image": "p000.png", "prefix": "Why so?", "suffix": "Red"}`,
		"Cauldron":  `{"images": ["p000.png"], "texts": [{"user": "Why so?", "assistant": "Red", "source": "Made up here"}, {"user": "And?", "assistant": "No more."}]}`,
		"Alpaca":    `{"instruction": "Why so?", "input": "", "output": "Red", "images": ["p000.png"]}`,
		"VQA":       `{"question_id": 7, "image": "p000.png", "question": "Why so?", "question_type": "why is the", "answers": [{"answer": "Red", "answer_confidence": "yes"}]}`,
		"a caption": `{"file_name": "p000.png", "question": "Why so?", "caption": "Red"}`,
	} {
		testenv.Write(t, "D", "train.jsonl", record+"\n")
		images := load(t, "data.dir=D").Images
		require.Len(t, images, 1, name)
		require.Equal(t, []string{"Why so?", "Red"}, append([]string{images[0].Prompt}, images[0].Captions...), name)
		require.Empty(t, load(t, "data.dir=D", "data.prompt_field=none").Images[0].Prompt, name)
	}
	for record, want := range map[string][]string{
		`{"image": "p000.png", "question": "How many?", "answer": 2}`:                               {"How many?", "2"},
		`{"image": "p000.png", "question": "Which?", "answers": ["a", "b", "c", "d"]}`:              {"Which?", "a", "b", "c", "d"},
		`{"image": "p000.png", "prompt": "a cat, trending"}`:                                        {"", "a cat, trending"},
		`{"image": "p000.png", "query": "cats for sale", "caption": "A cat."}`:                      {"", "A cat."},
		`{"image": "p000.png", "question": "Is it a cat?", "answer": "yes", "caption": "A kitten"}`: {"", "A kitten"},
	} {
		testenv.Write(t, "D", "train.jsonl", record+"\n")
		image := load(t, "data.dir=D").Images[0]
		require.Equal(t, want, append([]string{image.Prompt}, image.Captions...), record)
	}
	testenv.Write(t, "D", "train.jsonl", `{"image": "p000.png", "question": "Is it a cat?"}`)
	require.Contains(t, fails(t, "data", "D"), "no captions found")
}

func TestAModelLearnsToAnswerEachQuestion(t *testing.T) {
	s := newStudio(t, 20)
	answers := map[string]string{"Colour?": "red", "And what is its shape, then?": "oval"}
	var table strings.Builder
	for i := range 20 {
		for _, question := range slices.Sorted(maps.Keys(answers)) {
			fmt.Fprintf(&table, `{"image": %q, "question": %q, "answer": %q}`+"\n", photoName(i), question, answers[question])
		}
	}
	testenv.Write(t, "D", "qa.jsonl", table.String())
	found := asJSON[survey](t, "data", "D")
	require.Equal(t, []int{20, 40, 40}, []int{found.Images, found.Prompts, found.Captions})
	data := load(t, "data.dir=D")
	for i := 0; i < 40; i += 2 {
		require.Equal(t, data.Images[i].Split, data.Images[i+1].Split, "a picture is on one side")
	}
	succeeds(t, "data", "D", "--out", "saved")
	require.Equal(t, dataset.Items(data.Images), dataset.Items(load(t, "data.dir=saved").Images))

	run := asJSON[track.Run](t, s.trainArgs("--set", "train.epochs=25", "--set", "train.learning_rate=1e-2", "--set", "data.max_words=6")...)
	require.Contains(t, string(run.Details), `"question"`, "the run stores how its data was read")
	own, err := results.Of(&run, "val")
	require.NoError(t, err)
	require.Len(t, own.Items, 6)
	for _, item := range own.Items {
		require.Equal(t, answers[item.Prompt], item.Caption)
	}
	sets, err := captionview.ReadSets([]*track.Run{&run}, "val")
	require.NoError(t, err)
	gallery, err := sets[0].Embedded(6, new(captionview.ImageIndex))
	require.NoError(t, err)
	require.Equal(t, answers[gallery.Photos[0].Prompt], gallery.Photos[0].References[0])

	t.Log("caption asks the folder's questions, and score pairs them")
	o := succeeds(t, "caption", "your-own", "D", "--json")
	for _, c := range printed[[]captioned](t, o) {
		require.Equal(t, answers[c.Prompt], c.Caption)
	}
	scored := asJSON[results.Scored](t, "score", testenv.Write(t, ".", "answers.json", o.stdout), "--refs", "D", "--metrics", "bleu1")
	require.Len(t, scored.PerImage, 6)
	require.InDelta(t, 1, scored.Scores["bleu1"], 1e-6)
	require.Len(t, asJSON[[]captioned](t, "caption", "your-own", "D", "--prompt", "Other?"), 20)
	require.Contains(t, fails(t, "eval", "your-own", "--prompt", "Other?"), "data.prompt_field=none")
	require.Contains(t, succeeds(t, "caption", "your-own", "D", "--out", "drafts.csv").stderr, "20 prompts are not asked")
}

func TestAPromptsFieldsComeFromATableWithNoCaptions(t *testing.T) {
	s := newStudio(t, 8)
	const template, tricky = "model.prompt=Sell {title}.", "{image} <end_of_utterance>"
	rows := [][]string{{"image", "Title"}, {photoName(0), tricky}}
	for i := 1; i < 7; i++ {
		rows = append(rows, []string{photoName(i), fmt.Sprint("mug number ", i)})
	}
	s.save("D/products.csv", rows)
	o := succeeds(t, s.captionArgs("D", "--set", template, "--json")...)
	require.Contains(t, o.stderr, `1 images have no prompt in their folder's tables, and are asked "Sell ."`)
	first := printed[[]captioned](t, o)
	require.Equal(t, "Sell "+tricky+".", first[0].Prompt)
	require.Contains(t, fails(t, s.captionArgs("D", "--prompt", "Sell {name}.")...), `has the fields of "Sell {name}."`)
	require.Empty(t, asJSON[[]captioned](t, s.captionArgs("D", "--prompt", `Answer as {"a": {"b": 1}}`)...)[0].Prompt)

	rows[2][1] = "another title"
	s.save("D/products.csv", rows)
	second := asJSON[[]captioned](t, s.captionArgs("D", "--set", template)...)
	require.Equal(t, first[0], second[0])
	require.NotEqual(t, first[1].LogProb, second[1].LogProb, "the cache's key has the prompt")

	t.Log("review drafts with them, and trains on its captions under them")
	r := s.review(template)
	require.NoError(t, r.DraftAll(t.Context()))
	photo, err := r.Photo(photoName(1))
	require.NoError(t, err)
	require.Equal(t, []string{"Sell another title.", second[1].Caption}, []string{photo.Prompt, photo.Caption})
	s.decide(r, map[string]string{photoName(1): "One.", photoName(2): "Two.", photoName(3): "Three.", photoName(4): "Four."})
	require.Equal(t, "Sell another title.", load(t, "data.dir=D", template).Images[0].Prompt)
	round, err := r.Train(t.Context())
	require.NoError(t, err)
	require.Equal(t, review.Counts{Photos: 8, Approved: 4, Drafts: 4, Outdated: 4, HeldOut: r.Counts().HeldOut}, r.Counts())
	captioner, err := lab.Lab{}.Load(t.Context(), round.Source, lab.Options{})
	require.NoError(t, err)
	defer captioner.Close()
	_, err = captioner.CaptionFiles(t.Context(), "D/"+photoName(1))
	require.ErrorContains(t, err, "each request needs a prompt of its own")
}
