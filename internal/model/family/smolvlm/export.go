package smolvlm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/caplab/caplab/internal/base/fileio"
	"github.com/caplab/caplab/lib/experiment"
)

// mergePack writes a whole model, whose files make other runtimes treat it as the run did.
func mergePack(ctx context.Context, e experiment.Experiment, pack, out string, status io.Writer) error {
	base, err := openModel(ctx, e.Model, status)
	if err != nil {
		return err
	}
	a, err := openAdapter(pack)
	if err != nil {
		return err
	}
	m, err := planMerge(ctx, base, a)
	if err != nil {
		return err
	} else if err := m.write(out); err != nil {
		return err
	}
	e.Search = e.Search.WithoutReranking() // the folder holds nothing that this or consensus needs
	e.Search.Consensus = false
	return errors.Join(
		edit(filepath.Join(out, configFile), func(j *jsonFile) {
			for _, key := range []string{"dtype", "torch_dtype", "text_config.dtype", "text_config.torch_dtype", "vision_config.dtype", "vision_config.torch_dtype"} {
				if j.get(key).Exists() || key == "dtype" {
					j.set(key, `"float32"`)
				}
			}
			j.remove("_name_or_path", "text_config._name_or_path", "vision_config._name_or_path")
		}),
		edit(filepath.Join(out, generationFile), func(j *jsonFile) {
			j.remove(append(slices.Collect(maps.Keys(unhonoured)), "do_sample", "num_beams", "_from_model_config")...)
			j.set("max_new_tokens", strconv.Itoa(cmp.Or(e.Search.MaxWords, e.Data.MaxWords)))
		}),
		setTiles(out, e.Model.Tiles),
		fileio.WriteJSON(filepath.Join(out, tunedFile), tuned{Prompt: e.Model.Prompt, Tiles: e.Model.Tiles, Detail: e.Model.Detail, Search: e.Search}),
	)
}

// setTiles gives a folder's processor the run's tiles. llama.cpp cuts them by the size alone, and prefers one at the top of
// processor_config.json. transformers passes over that, and so still scales a single tile as the run did.
func setTiles(dir string, tiles int) error {
	var nested, size string
	whole := filepath.Join(dir, "processor_config.json")
	return errors.Join(
		edit(whole, func(j *jsonFile) {
			nested = j.get("image_processor").Raw
			j.remove("image_processor")
		}),
		edit(filepath.Join(dir, "preprocessor_config.json"), func(j *jsonFile) {
			if nested != "" {
				j.content = []byte(nested)
			}
			size = fmt.Sprintf(`{"longest_edge": %d}`, tiles*int(j.get("max_image_size.longest_edge").Int()))
			if j.set("do_image_splitting", strconv.FormatBool(tiles > 1)); tiles > 1 {
				j.set("size", size)
			}
		}),
		edit(whole, func(j *jsonFile) { j.set("size", size) }),
	)
}

// A jsonFile is being edited. All that is not touched stays as it was written.
type jsonFile struct {
	content []byte
	err     error
}

// edit changes a file, which starts as an empty object if it is not there.
func edit(path string, change func(*jsonFile)) error {
	j := jsonFile{content: []byte("{}")}
	if fileio.IsFile(path) {
		text, err := fileio.ReadText(path)
		j = jsonFile{[]byte(text), err}
	}
	if change(&j); j.err != nil {
		return fmt.Errorf("%s: %w", path, j.err)
	}
	return fileio.WriteJSON(path, json.RawMessage(j.content))
}

func (j *jsonFile) get(key string) gjson.Result { return gjson.GetBytes(j.content, key) }

func (j *jsonFile) set(key, value string) {
	if j.err == nil {
		j.content, j.err = sjson.SetRawBytes(j.content, key, []byte(value))
	}
}

func (j *jsonFile) remove(keys ...string) {
	for _, key := range keys {
		if j.err == nil {
			j.content, j.err = sjson.DeleteBytes(j.content, key)
		}
	}
}

func snippet(e experiment.Experiment, merged bool) string {
	quoted := func(text string) string {
		encoded, _ := json.Marshal(text) // which Python reads alike
		return string(encoded)
	}
	imports, load := "", `processor = AutoProcessor.from_pretrained(".")
model = AutoModelForImageTextToText.from_pretrained(".")`
	if !merged {
		base, tiles := quoted(cmp.Or(e.Model.Adapter, e.Model.Name)), "processor.image_processor.do_image_splitting = False"
		if e.Model.Revision != "" && e.Model.Adapter == "" {
			base += ", revision=" + quoted(e.Model.Revision)
		}
		if e.Model.Tiles > 1 {
			tiles = fmt.Sprintf(`processor.image_processor.size = {"longest_edge": %d * processor.image_processor.max_image_size["longest_edge"]}`, e.Model.Tiles)
		}
		imports, load = "from peft import PeftModel\n", fmt.Sprintf(`processor = AutoProcessor.from_pretrained(%s)
%s
base = AutoModelForImageTextToText.from_pretrained(%[1]s, dtype="float32")
model = PeftModel.from_pretrained(base, ".")`, base, tiles)
	}
	return fmt.Sprintf(`%sfrom PIL import Image, ImageOps
from transformers import AutoModelForImageTextToText, AutoProcessor

%s
image = ImageOps.exif_transpose(Image.open("photo.jpg")).convert("RGB")
chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": %s}]}]
text = processor.apply_chat_template(chat, add_generation_prompt=True)
inputs = processor(text=text, images=[image], return_tensors="pt")
tokens = model.generate(**inputs, max_new_tokens=%d, do_sample=False)
print(processor.decode(tokens[0, inputs["input_ids"].shape[1]:], skip_special_tokens=True).strip())`,
		imports, load, quoted(e.Model.Prompt), cmp.Or(e.Search.MaxWords, e.Data.MaxWords))
}
