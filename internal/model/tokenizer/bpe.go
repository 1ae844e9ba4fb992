package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/caplab/caplab/internal/base/fileio"
)

// A BPE is a byte-level byte-pair encoding (Radford et al., 2019), as SmolLM's is.
// Text that spells a special token stays text.
type BPE struct {
	ids     map[string]int32 // by the bytes of a token
	texts   map[int32]string
	merges  map[[2]int32]merge
	special map[string]int32
	// digitsAlone says that each digit is a piece of its own.
	digitsAlone bool
	// added finds the tokens that were added to the vocabulary and are not special. It is nil if there are none.
	added    *regexp.Regexp
	addedIDs map[string]int32
}

// A merge joins a pair of tokens. Those of lower rank come first.
type merge struct {
	rank   int
	joined int32
}

// bpeFile is tokenizer.json, with each key that changes the ids.
type bpeFile struct {
	Added        []addedToken `json:"added_tokens"`
	Normalizer   *struct{}    `json:"normalizer"`
	PreTokenizer struct {
		preTokenizer
		Steps []preTokenizer `json:"pretokenizers"`
	} `json:"pre_tokenizer"`
	Model struct {
		Type         string            `json:"type"`
		Dropout      float64           `json:"dropout"`
		Unknown      string            `json:"unk_token"`
		Prefix       string            `json:"continuing_subword_prefix"`
		Suffix       string            `json:"end_of_word_suffix"`
		ByteFallback bool              `json:"byte_fallback"`
		IgnoreMerges bool              `json:"ignore_merges"`
		Vocabulary   json.RawMessage   `json:"vocab"`
		Merges       []json.RawMessage `json:"merges"`
	} `json:"model"`
}

type addedToken struct {
	ID      int32  `json:"id"`
	Content string `json:"content"`
	Special *bool  `json:"special"`
	// These say that it is found only as a whole word, and that it takes the spaces beside it.
	SingleWord bool `json:"single_word"`
	Left       bool `json:"lstrip"`
	Right      bool `json:"rstrip"`
}

func (t addedToken) isText() bool { return t.Special != nil && !*t.Special && t.Content != "" }

var (
	digits    = preTokenizer{Type: "Digits", IndividualDigits: true}
	byteLevel = preTokenizer{Type: "ByteLevel", UseRegex: true}
)

// steps returns the pre-tokenizers, whether they are a sequence or one alone.
func (f bpeFile) steps() []preTokenizer {
	if f.PreTokenizer.Steps == nil {
		return []preTokenizer{f.PreTokenizer.preTokenizer}
	}
	return f.PreTokenizer.Steps
}

type preTokenizer struct {
	Type             string `json:"type"`
	IndividualDigits bool   `json:"individual_digits"`
	AddPrefixSpace   bool   `json:"add_prefix_space"`
	UseRegex         bool   `json:"use_regex"`
}

func (f bpeFile) check() error {
	switch m := f.Model; {
	case m.Type != "BPE":
		return fmt.Errorf("the tokenizer is of type %q, and caplab has BPE", m.Type)
	case f.Normalizer != nil:
		return errors.New("a normalizer is not supported")
	case !slices.Equal(f.steps(), []preTokenizer{digits, byteLevel}) && !slices.Equal(f.steps(), []preTokenizer{byteLevel}):
		return errors.New("the pre_tokenizer must be ByteLevel with use_regex, alone or after Digits with individual_digits")
	case slices.ContainsFunc(f.Added, func(t addedToken) bool { return t.isText() && (t.SingleWord || t.Left || t.Right) }):
		return errors.New("an added token with single_word, lstrip or rstrip is not supported")
	case m.Dropout != 0 || m.Unknown+m.Prefix+m.Suffix != "" || m.ByteFallback || m.IgnoreMerges:
		return errors.New("dropout, unk_token, continuing_subword_prefix, end_of_word_suffix, byte_fallback and ignore_merges are not supported")
	}
	return nil
}

// ReadBPE reads a tokenizer.json, and refuses one of any other kind.
func ReadBPE(path string) (*BPE, error) {
	var file bpeFile
	var vocabulary map[string]int32
	if err := fileio.ParseJSONFile(path, &file); err != nil {
		return nil, err
	} else if err := cmp.Or(file.check(), json.Unmarshal(file.Model.Vocabulary, &vocabulary)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	b := &BPE{ids: map[string]int32{}, texts: map[int32]string{}, merges: map[[2]int32]merge{}, special: map[string]int32{}}
	for spelling, id := range vocabulary {
		b.ids[bytesOf(spelling)], b.texts[id] = id, bytesOf(spelling)
	}
	b.digitsAlone = file.steps()[0] == digits
	if err := b.add(file.Added); err != nil {
		return nil, fmt.Errorf("%s: added_tokens: %w", path, err)
	}
	for rank, raw := range file.Model.Merges {
		var pair [2]string
		if text := ""; json.Unmarshal(raw, &pair) != nil && json.Unmarshal(raw, &text) == nil { // as older files have it
			pair[0], pair[1], _ = strings.Cut(text, " ")
		}
		left, hasLeft := vocabulary[pair[0]]
		right, hasRight := vocabulary[pair[1]]
		joined, hasJoined := vocabulary[pair[0]+pair[1]]
		if !hasLeft || !hasRight || !hasJoined {
			return nil, fmt.Errorf("%s: merge %d, %s, is not in the vocab", path, rank+1, raw)
		}
		b.merges[[2]int32{left, right}] = merge{rank, joined}
	}
	return b, nil
}

func (b *BPE) add(tokens []addedToken) (err error) {
	b.addedIDs = map[string]int32{}
	var patterns []string
	for _, t := range tokens {
		if t.isText() {
			b.addedIDs[t.Content], b.texts[t.ID], patterns = t.ID, t.Content, append(patterns, regexp.QuoteMeta(t.Content))
		} else {
			b.special[t.Content], b.texts[t.ID] = t.ID, ""
		}
	}
	if patterns != nil {
		if b.added, err = regexp.Compile(strings.Join(patterns, "|")); err == nil {
			b.added.Longest()
		}
	}
	return err
}

// unprintable lists the bytes that a vocabulary spells as the characters from U+0100 on.
var unprintable = func() (bytes []byte) {
	for b := range 256 {
		if b <= ' ' || b >= 0x7f && b <= 0xa0 || b == 0xad {
			bytes = append(bytes, byte(b))
		}
	}
	return bytes
}()

func bytesOf(spelling string) string {
	var bytes []byte
	for _, r := range spelling {
		if i := int(r) - 256; i >= 0 && i < len(unprintable) {
			r = rune(unprintable[i])
		}
		bytes = append(bytes, byte(r))
	}
	return string(bytes)
}

// Special returns the id of each special token, by its spelling.
func (b *BPE) Special() map[string]int32 { return b.special }

// Has reports whether an id is that of a token which spells text.
func (b *BPE) Has(id int32) bool { return b.texts[id] != "" }

// Range returns the lowest id and the highest.
func (b *BPE) Range() (lowest, highest int32) {
	for id := range b.texts {
		lowest, highest = min(lowest, id), max(highest, id)
	}
	return lowest, highest
}

var (
	digitOrRest = regexp.MustCompile(`\pN|\PN+`)
	// pieces is GPT-2's pattern, but for its look-ahead, which Encode does itself.
	pieces = regexp.MustCompile(`^(?:'(?:[stmd]|re|ve|ll)| ?\pL+| ?\pN+| ?[^\s\v\x85\pZ\pL\pN]+|[\s\v\x85\pZ]+)`)
)

// maxPiece bounds the bytes that are merged together, since that takes the square of their number.
const maxPiece = 1024

// Encode returns the tokens of any text. A byte that the vocabulary lacks is left out.
func (b *BPE) Encode(text string) (tokens []int32) {
	start := 0
	if b.added != nil {
		for _, at := range b.added.FindAllStringIndex(text, -1) {
			tokens = append(b.appendPlain(tokens, text[start:at[0]]), b.addedIDs[text[at[0]:at[1]]])
			start = at[1]
		}
	}
	return b.appendPlain(tokens, text[start:])
}

// appendPlain adds the tokens of a text that has no added one.
func (b *BPE) appendPlain(tokens []int32, text string) []int32 {
	parts := []string{text}
	if b.digitsAlone {
		parts = digitOrRest.FindAllString(text, -1)
	}
	for _, rest := range parts {
		for rest != "" {
			piece := pieces.FindString(rest)
			// The last of several spaces belongs to what follows it.
			if last, size := utf8.DecodeLastRuneInString(piece); unicode.IsSpace(last) && size < len(piece) && len(piece) < len(rest) {
				piece = piece[:len(piece)-size]
			}
			for part := range slices.Chunk([]byte(piece), maxPiece) {
				tokens = append(tokens, b.merged(part)...)
			}
			rest = rest[len(piece):]
		}
	}
	return tokens
}

func (b *BPE) merged(piece []byte) (tokens []int32) {
	for i := range piece {
		if id, ok := b.ids[string(piece[i:i+1])]; ok {
			tokens = append(tokens, id)
		}
	}
	for {
		at, first := -1, merge{rank: math.MaxInt}
		for i := range len(tokens) - 1 {
			if m, ok := b.merges[[2]int32{tokens[i], tokens[i+1]}]; ok && m.rank < first.rank {
				at, first = i, m
			}
		}
		if at < 0 {
			return tokens
		}
		tokens = slices.Replace(tokens, at, at+2, first.joined)
	}
}

// Decode returns the text that tokens spell, without any special token or broken character.
func (b *BPE) Decode(tokens []int32) string {
	var text strings.Builder
	for _, token := range tokens {
		text.WriteString(b.texts[token])
	}
	return strings.ToValidUTF8(text.String(), "")
}
