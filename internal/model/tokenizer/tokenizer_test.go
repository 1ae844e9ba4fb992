package tokenizer_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/caplab/caplab/internal/model/tokenizer"
)

func Example() {
	vocabulary := tokenizer.NewVocabulary([]string{"A dog's ball.", "A dog, running!"}, 2)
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
		require.Equal(t, want, strings.Join(tokenizer.Tokenize(caption), " "))
	}
	require.Equal(t, "the dog's 一只 ball", tokenizer.Join([]string{"the", "dog", "'s", "一", "只", "ball"}))
}

func TestAVocabularyKnowsEveryWordOfItsCaptions(t *testing.T) {
	var captions []string
	for caption := range tokenized {
		captions = append(captions, caption)
	}
	stored, err := json.Marshal(tokenizer.NewVocabulary(captions, 1))
	require.NoError(t, err)
	var vocabulary tokenizer.Vocabulary
	require.NoError(t, json.Unmarshal(stored, &vocabulary))
	for _, caption := range captions {
		require.NotContains(t, vocabulary.Encode(caption), 3, caption)
		require.Equal(t, tokenizer.Join(tokenizer.Tokenize(caption)), vocabulary.Decode(vocabulary.Encode(caption)))
	}
	require.ErrorContains(t, json.Unmarshal([]byte(`["dog"]`), &vocabulary), "must start with <pad>")
}

func FuzzTokenize(f *testing.F) {
	for caption := range tokenized {
		f.Add(caption)
	}
	f.Fuzz(func(t *testing.T, caption string) {
		words := tokenizer.Tokenize(caption)
		require.Equal(t, words, tokenizer.Tokenize(tokenizer.Join(words)))
		require.Equal(t, len(words) > 0, tokenizer.HasWords(caption))
	})
}
