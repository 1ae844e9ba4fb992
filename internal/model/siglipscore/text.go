package siglipscore

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gomlx/gomlx/pkg/core/graph"
	"golang.org/x/text/unicode/norm"

	"github.com/caplab/caplab/internal/base/cache"
	"github.com/caplab/caplab/internal/base/fetch"
	"github.com/caplab/caplab/internal/base/progress"
	"github.com/caplab/caplab/internal/model/tokenizer"
	"github.com/caplab/caplab/internal/model/vision"
	"github.com/caplab/caplab/lib/nn"
)

const (
	width = 768
	batch = 8
	// end follows a text's ids, and pads them.
	end = 1
)

var punctuation = regexp.MustCompile(`[[:punct:]]`)

// tokenize reads a caption as SigLIP's were read: in lower case, and without ASCII's punctuation.
func tokenize(u *tokenizer.Unigram, caption string) []int32 {
	ids := u.Encode(norm.NFKC.String(punctuation.ReplaceAllString(strings.ToLower(caption), "")))
	return ids[:min(len(ids), vision.SigLIPTextLength-1)]
}

func openFiles(ctx context.Context, status io.Writer) (_ *tokenizer.Unigram, weights string, err error) {
	files, err := fetch.OpenModel(ctx, model, revision, []string{"tokenizer.json", "model.safetensors"}, status)
	if err != nil {
		return nil, "", err
	}
	path, err := files.File(ctx, "tokenizer.json")
	if err != nil {
		return nil, "", err
	}
	if weights, err = files.File(ctx, "model.safetensors"); err != nil {
		return nil, "", err
	}
	u, err := tokenizer.ReadUnigram(path)
	return u, weights, err
}

// cacheTexts returns the file of each caption's vector, and encodes those that the cache lacks or holds damaged.
func cacheTexts(ctx context.Context, device *nn.Device, captions []string, status io.Writer) (entries []string, err error) {
	u, weights, err := openFiles(ctx, status)
	if err != nil {
		return nil, err
	}
	dir, err := cache.Dir("features", "text-"+revision[:12])
	if err != nil {
		return nil, err
	}
	var missing []string
	ids := map[string][]int32{}
	for _, caption := range captions {
		own := append(tokenize(u, caption), end)
		key, _ := cache.Key(own) // numbers always encode
		entry := filepath.Join(dir, key[:2], key)
		if entries = append(entries, entry); ids[entry] == nil {
			ids[entry] = own
			if _, err := readVector(entry); err != nil {
				missing = append(missing, entry)
			}
		}
	}
	if missing == nil {
		return entries, nil
	}

	scope := nn.NewScope(0)
	defer scope.Release()
	tower := vision.SigLIPText(scope)
	if _, err := scope.Load(weights); err != nil {
		return nil, err
	}
	program := nn.NewPredictor(device, func(p *nn.Pass, in []*nn.Node) []*nn.Node { return []*nn.Node{graph.Reshape(tower(p, in[0]), -1)} }).Named("text tower")
	defer program.Close()
	bar := progress.Count(status, "reading captions", len(missing))
	defer bar.Close()
	for chunk := range slices.Chunk(missing, batch) {
		padded := slices.Repeat([]int32{end}, batch*vision.SigLIPTextLength)
		for i, entry := range chunk {
			copy(padded[i*vision.SigLIPTextLength:], ids[entry])
		}
		vectors, err := program.Floats(nn.NewTensor(padded, batch, vision.SigLIPTextLength))
		for i := 0; i < len(chunk) && err == nil; i++ {
			err = writeVector(chunk[i], vectors[i*width:][:width])
		}
		if bar.Add(len(chunk)); err != nil {
			return nil, err
		} else if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return entries, nil
}

// writeVector ends the file with a checksum.
func writeVector(path string, vector []float32) error {
	content, _ := binary.Append(nil, binary.LittleEndian, vector) // floats always encode
	return cache.Put(path, binary.LittleEndian.AppendUint32(content, crc32.ChecksumIEEE(content)))
}

func readVector(path string) ([]float32, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	} else if len(content) != 4*width+4 || crc32.ChecksumIEEE(content[:4*width]) != binary.LittleEndian.Uint32(content[4*width:]) {
		return nil, fmt.Errorf("%s is damaged", path)
	}
	vector := make([]float32, width)
	_, err = binary.Decode(content, binary.LittleEndian, vector)
	return vector, err
}
