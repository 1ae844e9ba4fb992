package tokenizer

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/caplab/caplab/internal/base/fileio"
)

// Unigram is SentencePiece's model (Kudo, 2018): a word is cut into its likeliest
// pieces, and a character that is in none is spelled by its bytes.
type Unigram struct {
	pieces  map[string]piece
	longest int // in bytes
	bytes   [256]int32
}

type piece struct {
	id      int32
	logProb float64
}

// ReadUnigram reads the model of a tokenizer.json. Its caller normalises text.
func ReadUnigram(path string) (*Unigram, error) {
	var file struct {
		Model struct {
			Type  string
			Vocab [][2]json.RawMessage
		}
	}
	if err := fileio.ParseJSONFile(path, &file); err != nil {
		return nil, err
	} else if file.Model.Type != "Unigram" {
		return nil, fmt.Errorf("%s: its model is %q, and not Unigram", path, file.Model.Type)
	}
	u := &Unigram{pieces: map[string]piece{}}
	for id, entry := range file.Model.Vocab {
		var text string
		var value byte
		p := piece{id: int32(id)}
		if json.Unmarshal(entry[0], &text) != nil || json.Unmarshal(entry[1], &p.logProb) != nil {
			return nil, fmt.Errorf("%s: entry %d of its vocabulary is not a piece and its score", path, id)
		}
		if p.logProb != 0 { // which the special tokens and the bytes have, so that no text spells them
			u.pieces[text], u.longest = p, max(u.longest, len(text))
		} else if _, err := fmt.Sscanf(text, "<0x%02X>", &value); err == nil {
			u.bytes[value] = p.id
		}
	}
	return u, nil
}

// Encode returns the ids of text's words, each of which starts with the mark of a space.
func (u *Unigram) Encode(text string) (ids []int32) {
	for word := range strings.FieldsSeq(text) {
		ids = append(ids, u.cut("▁"+word)...)
	}
	return ids
}

// cut is Viterbi's search, from the word's end to its start.
func (u *Unigram) cut(word string) (ids []int32) {
	const unknown = -100 // below any piece's log-probability
	best, ends := slices.Repeat([]float64{math.Inf(-1)}, len(word)+1), make([]int, len(word))
	best[len(word)] = 0
	for start := len(word) - 1; start >= 0; start-- {
		_, size := utf8.DecodeRuneInString(word[start:])
		best[start], ends[start] = unknown+best[start+size], start+size
		for end := start + 1; end <= min(start+u.longest, len(word)); end++ {
			if p, ok := u.pieces[word[start:end]]; ok && p.logProb+best[end] > best[start] {
				best[start], ends[start] = p.logProb+best[end], end
			}
		}
	}
	for start := 0; start < len(word); start = ends[start] {
		if p, ok := u.pieces[word[start:ends[start]]]; ok {
			ids = append(ids, p.id)
			continue
		}
		for _, value := range []byte(word[start:ends[start]]) {
			ids = append(ids, u.bytes[value])
		}
	}
	return ids
}
