package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
)

// The ids that every vocabulary reserves. Words are numbered after them.
const (
	pad int32 = iota
	begin
	end
	unknown
)

var reserved = []string{"<pad>", "<bos>", "<eos>", "<unk>"}

// A Vocabulary is the [Tokenizer] of a model that is trained from scratch, whose
// tokens are words. In JSON it is the list of them, in order.
type Vocabulary struct {
	words []string
	ids   map[string]int32
}

// NewVocabulary takes the words that captions use minCount times or more, the
// commonest first.
func NewVocabulary(captions []string, minCount int) *Vocabulary {
	return numbered(reserved).Extend(captions, minCount)
}

// Extend returns a vocabulary in which these words keep their ids, and those
// that [NewVocabulary] would take from the captions follow.
func (v *Vocabulary) Extend(captions []string, minCount int) *Vocabulary {
	counts := map[string]int{}
	for _, caption := range captions {
		for _, word := range Tokenize(caption) {
			counts[word]++
		}
	}
	maps.DeleteFunc(counts, func(word string, count int) bool { return count < minCount || v.ids[word] != 0 })
	words := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	return numbered(slices.Concat(v.words, words))
}

func numbered(words []string) *Vocabulary {
	v := &Vocabulary{words, make(map[string]int32, len(words))}
	for id, word := range words {
		v.ids[word] = int32(id)
	}
	return v
}

// Len counts the words and the reserved ids.
func (v *Vocabulary) Len() int { return len(v.words) }

// Special implements [Tokenizer].
func (*Vocabulary) Special() Special {
	return Special{Start: begin, End: end, Unknown: unknown, Reserved: []int32{pad, begin, unknown}}
}

// Words returns the tokens themselves, since each is a word.
func (*Vocabulary) Words(tokens []int32) []int32 { return tokens }

// Trim keeps every word, since these captions have no sentences.
func (*Vocabulary) Trim(tokens []int32) []int32 { return tokens }

// Empty reports whether the vocabulary has only its reserved ids.
func (v *Vocabulary) Empty() bool { return len(v.words) == len(reserved) }

// Encode returns the ids of a caption's words, with no start or end token.
func (v *Vocabulary) Encode(caption string) []int32 {
	words := Tokenize(caption)
	ids := make([]int32, len(words))
	for i, word := range words {
		ids[i] = cmp.Or(v.ids[word], unknown)
	}
	return ids
}

// Decode returns the caption that ids spell.
func (v *Vocabulary) Decode(ids []int32) string {
	words := make([]string, len(ids))
	for i, id := range ids {
		words[i] = v.words[id]
	}
	return Join(words)
}

// MarshalJSON writes the words in the order of their ids.
func (v *Vocabulary) MarshalJSON() ([]byte, error) { return json.Marshal(v.words) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (v *Vocabulary) UnmarshalJSON(data []byte) error {
	var words []string
	if err := json.Unmarshal(data, &words); err != nil {
		return err
	}
	if len(words) < len(reserved) || !slices.Equal(words[:len(reserved)], reserved) {
		return errors.New("a vocabulary must start with <pad>, <bos>, <eos> and <unk>")
	}
	*v = *numbered(words)
	return nil
}

// Placeholder returns a vocabulary of size ids whose words mean nothing, for timing a model.
func Placeholder(size int) *Vocabulary {
	words := slices.Clone(reserved)
	for len(words) < size {
		words = append(words, strconv.Itoa(len(words)))
	}
	return numbered(words)
}
