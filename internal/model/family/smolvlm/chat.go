package smolvlm

import (
	"fmt"
	"slices"

	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/vision"
)

// The special tokens of SmolVLM's chat.
const (
	startToken  = "<|im_start|>"
	borderToken = "<fake_token_around_image>"
	wholeToken  = "<global-img>"
	endToken    = "<end_of_utterance>"
)

func tileToken(row, column int) string { return fmt.Sprintf("<row_%d_col_%d>", row+1, column+1) }

// A chat writes the conversation in which the model is asked about an image.
type chat struct {
	bpe        *tokenizer.BPE
	answers    tokenizer.Answers
	tiles      int // the most on a side
	tileTokens int
}

func readChat(path string, vocabulary, tiles int) (c chat, err error) {
	if c.bpe, err = tokenizer.ReadBPE(path); err != nil {
		return c, err
	}
	if lowest, highest := c.bpe.Range(); lowest < 0 || int(highest) >= vocabulary {
		return c, fmt.Errorf("%s has ids from %d to %d, and the model's vocab_size is %d", path, lowest, highest, vocabulary)
	}
	needed := []string{startToken, borderToken, wholeToken, endToken}
	for i := range tiles * tiles {
		needed = append(needed, tileToken(i/tiles, i%tiles))
	}
	for _, token := range needed {
		if _, ok := c.bpe.Special()[token]; !ok {
			return c, fmt.Errorf("%s has no token %s, so its chat is not SmolVLM's", path, token)
		}
	}
	colon := c.bpe.Encode(":")
	if len(colon) != 1 {
		return c, fmt.Errorf("%s has no token for a colon", path)
	}
	c.tiles, c.answers = tiles, tokenizer.NewAnswers(c.bpe, vocabulary, colon[0], c.bpe.Special()[endToken])
	return c, nil
}

// ask returns the tokens before an answer, but for the colon that is its start token.
// The image's own tokens stand in them as -1, -2 and so on.
func (c chat) ask(question string, t vision.Tiling) (tokens []int32) {
	special := func(token string) { tokens = append(tokens, c.bpe.Special()[token]) }
	text := func(text string) { tokens = append(tokens, c.bpe.Encode(text)...) }
	next := int32(0)
	square := func(label string) {
		special(borderToken)
		special(label)
		for range c.tileTokens {
			next--
			tokens = append(tokens, next)
		}
	}

	special(startToken)
	text("User:")
	for i := range t.Count() - 1 {
		square(tileToken(i/t.Columns, i%t.Columns))
		if i == t.Count()-2 {
			text("\n\n")
		} else if (i+1)%t.Columns == 0 {
			text("\n")
		}
	}
	square(wholeToken)
	special(borderToken)
	text(question)
	special(endToken)
	text("\nAssistant")
	return tokens
}

// opening counts the tokens before the image's first, which are the same in every prompt.
func (c chat) opening() int {
	return slices.Index(c.ask("", vision.Tiling{Rows: c.tiles, Columns: c.tiles}), -1)
}
