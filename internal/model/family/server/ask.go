package server

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"regexp"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3"

	"github.com/caplab/caplab/internal/base/imagefile"
	"github.com/caplab/caplab/internal/model"
	"github.com/caplab/caplab/lib/experiment"
)

// An image is sent upright, as a JPEG that fits a square of imageSide pixels, and so without its metadata.
const (
	imageSide    = 1024
	imageQuality = 95
)

// usualTokens is the limit unless search.max_words sets one. It leaves room for a model that reasons first.
const usualTokens = 2048

func (c *client) Ask(ctx context.Context, r model.Request, search experiment.Search) (replies []model.Reply, err error) {
	if r.Path != "" {
		if r.Image, err = imagefile.Decode(r.Path); err != nil {
			return nil, err
		}
	}
	var declined error
	for sample := range search.Width() {
		choice, err := c.complete(ctx, r.Image, r.Prompt, search, sample)
		var reply model.Reply
		if err == nil {
			reply, err = c.caption(choice, search)
		}
		switch {
		case errors.As(err, new(model.Declined)):
			declined = err
		case err != nil:
			return nil, err
		case !slices.ContainsFunc(replies, func(other model.Reply) bool { return other.Caption == reply.Caption }):
			replies = append(replies, reply)
		}
	}
	if replies == nil {
		return nil, declined
	}
	slices.SortStableFunc(replies, func(a, b model.Reply) int { return cmp.Compare(b.Confidence, a.Confidence) })
	return replies, nil
}

// complete makes one request.
func (c *client) complete(ctx context.Context, img image.Image, prompt string, search experiment.Search, sample int) (none openai.ChatCompletionChoice, err error) {
	jpeg, err := imagefile.JPEG(img, imageSide, imageQuality)
	if err != nil {
		return none, err
	}
	plain := openai.ChatCompletionNewParams{
		Model: c.name, Temperature: openai.Float(0),
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage([]openai.ChatCompletionContentPartUnionParam{
			openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: "data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(jpeg)}),
			openai.TextContentPart(strings.TrimSpace(prompt + " " + search.Rules().Instructions())),
		})},
	}
	if search.Sampling() {
		plain.Temperature, plain.Seed = openai.Float(cmp.Or(search.Temperature, 1)), openai.Int(int64(search.Seed%(1<<30))+int64(sample))
	}
	if search.TopP > 0 {
		plain.TopP = openai.Float(search.TopP)
	}
	// Ollama knows only the limit's older name, and some hosted models refuse that and log-probabilities.
	usual, limit := plain, openai.Int(int64(cmp.Or(search.MaxWords, usualTokens)))
	usual.MaxTokens, usual.Logprobs, plain.MaxCompletionTokens = limit, openai.Bool(true), limit
	if c.plain.Load() {
		usual = plain
	}
	completion, err := c.chat.New(ctx, usual)
	if isBadRequest(err) && usual.Logprobs.Valid() {
		if completion, err = c.chat.New(ctx, plain); err == nil {
			c.plain.Store(true)
		}
	}
	switch {
	case isBadRequest(err) && againstPolicy.MatchString(c.explain(ctx, err).Error()):
		return none, model.Declined(c.explain(ctx, err).Error())
	case err != nil:
		return none, c.explain(ctx, err)
	case len(completion.Choices) == 0:
		return none, model.Declined("the server's answer has no choices: " + c.quote(completion.RawJSON()))
	}
	return completion.Choices[0], nil
}

var (
	againstPolicy = regexp.MustCompile(`(?i)safety|content.(?:policy|filter|management)|inappropriate`)
	// reasoning runs to its closing tag, whose opening some chat templates write themselves, or else to the end.
	reasoning = regexp.MustCompile(`(?is)^.*(?:</(?:think|thinking|reasoning|thought)>|\[/think\]|◁/think▷)|(?:<(?:think|thinking|reasoning|thought)>|\[think\]|◁think▷).*$`)
	// refusal is how a model declines in English.
	refusal = regexp.MustCompile(`(?i)^(?:(?:I'm |I am )?(?:very |really )?(?:sorry|afraid)|I apologi[sz]e|unfortunately|as an AI[^,]*)?[,.]? ?(?:but |however,? )?` +
		`I(?: can't| cannot| can not| won't| will not| must decline|(?:'m| am) (?:unable|not able) to) ?` +
		`(?:help|assist|describe|provide|caption|comply|process|view|see (?:the|any|an|this) (?:image|picture|photo)|see images|identify|fulfill?|create|generate|write|analy[sz]e|do that|to )`)
)

// caption returns what a choice says about the image, or else a [model.Declined].
func (c *client) caption(choice openai.ChatCompletionChoice, search experiment.Search) (reply model.Reply, err error) {
	text := strings.Join(strings.Fields(reasoning.ReplaceAllString(choice.Message.Content, "")), " ")
	switch {
	case choice.Message.Refusal != "" || choice.FinishReason == "content_filter" || refusal.MatchString(strings.ReplaceAll(text, "’", "'")):
		return reply, model.Declined(fmt.Sprintf("the model refused: %q", c.quote(cmp.Or(choice.Message.Refusal, text, choice.FinishReason))))
	case choice.FinishReason == "length":
		return reply, model.Declined(fmt.Sprintf("the reply was cut at the limit of %d tokens, or at the end of the server's context", cmp.Or(search.MaxWords, usualTokens)))
	case text == "":
		return reply, model.Declined("the reply is empty")
	}
	reply.Caption = search.Rules().Impose(text)
	if broken := search.Rules().Broken(reply.Caption); broken != nil {
		return reply, model.Declined("the reply breaks a house rule: " + broken[0])
	}
	for _, token := range choice.Logprobs.Content {
		reply.LogProb += token.Logprob
	}
	reply.Confidence = reply.LogProb / float64(max(len(choice.Logprobs.Content), 1))
	return reply, nil
}
