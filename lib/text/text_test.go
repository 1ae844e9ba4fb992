package text_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/lib/text"
)

func Example() {
	vocabulary := text.NewVocabulary([]string{"A dog's ball.", "A dog, running!"}, 2)
	ids := vocabulary.Encode("A dog sleeps.")
	fmt.Println(ids, vocabulary.Decode(ids))
	// Output: [4 5 3] a dog <unk>
}

var tokenized = map[string]string{
	"Two cows, a horse, and one dog.":   "two cows a horse and one dog",
	"A tri-colored dog - it’s 'happy'":  "a tri-colored dog it 's happy",
	"the dog 's ball isn't 3.5 m (1,0)": "the dog 's ball isn't 3.5 m 1,0",
	"Un CAFE\u0301 près du Señor":       "un café près du señor",
	"Собака бежит":                      "собака бежит",
	"कुत्ता दौड़ता है।":                 "कुत्ता दौड़ता है",
	"一只dog在跑。":                          "一 只 dog 在 跑",
	"<unk> red/white":                   "unk red white",
	" . ":                               "",
}

func TestTokenize(t *testing.T) {
	for caption, want := range tokenized {
		require.Equal(t, want, strings.Join(text.Tokenize(caption), " "))
	}
	require.Equal(t, "the dog's 一只 ball", text.Join([]string{"the", "dog", "'s", "一", "只", "ball"}))
}

func TestAVocabularyKnowsEveryWordOfItsCaptions(t *testing.T) {
	var captions []string
	for caption := range tokenized {
		captions = append(captions, caption)
	}
	stored, err := json.Marshal(text.NewVocabulary(captions, 1))
	require.NoError(t, err)
	var vocabulary text.Vocabulary
	require.NoError(t, json.Unmarshal(stored, &vocabulary))
	for _, caption := range captions {
		require.NotContains(t, vocabulary.Encode(caption), text.Unknown, caption)
		require.Equal(t, text.Join(text.Tokenize(caption)), vocabulary.Decode(vocabulary.Encode(caption)))
	}
	require.ErrorContains(t, json.Unmarshal([]byte(`["dog"]`), &vocabulary), "must start with <pad>")
}

func FuzzTokenize(f *testing.F) {
	for caption := range tokenized {
		f.Add(caption)
	}
	f.Fuzz(func(t *testing.T, caption string) {
		words := text.Tokenize(caption)
		require.Equal(t, words, text.Tokenize(text.Join(words)))
		require.Equal(t, len(words) > 0, text.HasWords(caption))
	})
}
