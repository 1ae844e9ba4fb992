package siglip

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/eliben/go-sentencepiece"
	"golang.org/x/text/unicode/norm"

	"github.com/caplab/caplab/internal/base/fetch"
	"github.com/caplab/caplab/internal/model/spec"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/vision"
)

// A reader turns a caption into ids, as the texts were from which its model learned.
type reader struct {
	path     string
	tokenize func(lowerCase string) []int32
	padding  []int32 // as long as what the tower reads
}

const (
	// end follows a text's ids.
	end = 1
	// gemmaVocabulary is the size of the one that SigLIP 2 has.
	gemmaVocabulary = 256000
)

func (r reader) ids(caption string) []int32 {
	ids := slices.Clone(r.padding)
	ids[copy(ids[:len(ids)-1], r.tokenize(strings.ToLower(caption)))] = end
	return ids
}

func openReader(ctx context.Context, model spec.Pin, tower *vision.TextTower, status io.Writer) (r reader, err error) {
	file, open, pad := "tokenizer.json", openUnigram, int32(end)
	if tower.Vocabulary == gemmaVocabulary {
		file, open, pad = "tokenizer.model", openGemma, 0
	}
	files, err := fetch.OpenModel(ctx, model.Name, model.Revision, []string{file}, status)
	if err != nil {
		return r, err
	} else if r.path, err = files.File(ctx, file); err != nil {
		return r, err
	}
	r.padding = slices.Repeat([]int32{pad}, tower.Length)
	r.tokenize, err = open(r.path)
	return r, err
}

var punctuation = regexp.MustCompile(`[[:punct:]]`)

// openUnigram returns the tokenizer of the first SigLIP, which never saw ASCII's punctuation.
func openUnigram(path string) (func(string) []int32, error) {
	u, err := tokenizer.ReadUnigram(path)
	return func(text string) []int32 { return u.Encode(norm.NFKC.String(punctuation.ReplaceAllString(text, ""))) }, err
}

func openGemma(path string) (func(string) []int32, error) {
	processor, err := sentencepiece.NewProcessorFromPath(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return func(text string) (ids []int32) {
		if text = strings.Join(strings.Fields(text), " "); text == "" { // the library gives that an unknown token
			return nil
		}
		for _, token := range processor.Encode(text) {
			ids = append(ids, int32(token.ID))
		}
		return ids
	}, nil
}
