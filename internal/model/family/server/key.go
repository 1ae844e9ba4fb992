package server

import (
	"context"
	"fmt"
	"image"
	"image/color/palette"
	"slices"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/lib/experiment"
)

func (c *client) Key(ctx context.Context, e experiment.Experiment) (spec.Key, error) {
	held, err := c.held(ctx, e.Model.Prompt)
	if err != nil {
		return spec.Key{}, err
	}
	key := spec.Key{Network: version, Preprocessing: fmt.Sprint("jpeg ", imageQuality, " within ", imageSide), Prompt: e.Model.Prompt, Search: e.Search}
	key.Weights, err = cache.Key([]string{c.URL, c.name, held})
	return key, err
}

// held tells apart the models that a server may hold under one name, so that a new one never gets the old one's captions.
// Ollama and hosted services list each with the date of its weights. llama.cpp and vLLM list the time of the request, so they are shown a test card.
func (c *client) held(ctx context.Context, prompt string) (string, error) {
	page, err := c.models.List(ctx, option.WithMaxRetries(0))
	if err != nil || len(page.Data) == 0 { // its name is all that there is to go by
		return "", ctx.Err()
	}
	listed := page.Data[max(0, slices.IndexFunc(page.Data, func(m openai.Model) bool { return m.ID == c.name || m.ID == c.name+":latest" }))]
	if time.Since(time.Unix(listed.Created, 0)) > clockError {
		return fmt.Sprint(listed.ID, " ", listed.Created), nil
	}
	choice, err := c.complete(ctx, testCard(), prompt, experiment.Search{MaxWords: testTokens}, 0)
	sum := 0.0
	for _, token := range choice.Logprobs.Content {
		sum += token.Logprob
	}
	return fmt.Sprintf("%s %.1f %s", listed.ID, sum, choice.Message.Content), err
}

const (
	clockError = time.Hour
	testTokens = 16
)

// testCard is a grid of colours.
func testCard() image.Image {
	const side, square = 256, 32
	card := image.NewPaletted(image.Rect(0, 0, side, side), palette.Plan9)
	for i := range card.Pix {
		card.Pix[i] = uint8(i/side/square*61 + i%side/square*23)
	}
	return card
}
