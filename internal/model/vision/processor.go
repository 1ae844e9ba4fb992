package vision

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/caplab/caplab/internal/base/fileio"
)

// A processor is the settings of one of transformers' image processors. Its other
// keys, such as do_convert_rgb and data_format, leave an RGB image's pixels as they are.
type processor struct {
	class string

	Resize        flag     `json:"do_resize"`
	Size          extent   `json:"size"`
	BareIsSquare  flag     `json:"default_to_square"`
	UseSquareSize flag     `json:"use_square_size"` // CLIP's alone
	CropShare     float64  `json:"crop_pct"`        // ConvNext's alone
	Filter        filter   `json:"resample"`
	Crop          flag     `json:"do_center_crop"`
	CropSize      extent   `json:"crop_size"`
	Rescale       flag     `json:"do_rescale"`
	RescaleFactor float64  `json:"rescale_factor"`
	Normalize     flag     `json:"do_normalize"`
	Mean          channels `json:"image_mean"`
	Deviation     channels `json:"image_std"`
	Pad           flag     `json:"do_pad"`
	PadSize       extent   `json:"pad_size"`
}

// The classes of processor, without their suffix ImageProcessor.
const (
	bitProcessor      = "Bit"
	clipProcessor     = "CLIP"
	convNextProcessor = "ConvNext"
	siglipProcessor   = "Siglip"
	vitProcessor      = "ViT"
)

var processorClasses = []string{bitProcessor, clipProcessor, convNextProcessor, siglipProcessor, vitProcessor}

// defaultProcessor is what a class has for the keys that a file lacks.
func defaultProcessor(class string) processor {
	p := processor{
		class: class, Resize: true, Size: extent{width: 224, height: 224}, BareIsSquare: true, Filter: bicubic,
		Rescale: true, RescaleFactor: 1.0 / 255, Normalize: true, Mean: channels{0.5}, Deviation: channels{0.5},
	}
	switch class {
	case clipProcessor, bitProcessor:
		p.Size, p.BareIsSquare, p.Crop, p.CropSize = extent{shortest: 224}, false, true, extent{bare: 224}
		p.Mean, p.Deviation = channels{0.48145466, 0.4578275, 0.40821073}, channels{0.26862954, 0.26130258, 0.27577711}
	case convNextProcessor:
		p.Size, p.BareIsSquare, p.CropShare = extent{shortest: 384}, false, 0.875
	case vitProcessor:
		p.Filter = bilinear
	}
	return p
}

// readPreprocessing reads an image processor's file, or its section of a whole
// processor's. class is that of the model, for a file that names none.
func readPreprocessing(path, class string) (preprocessing, error) {
	named, err := readSection(path, struct {
		Class     string                     `json:"image_processor_type"`
		Extractor string                     `json:"feature_extractor_type"`
		Custom    map[string]json.RawMessage `json:"auto_map"`
	}{})
	if err != nil {
		return preprocessing{}, err
	}
	if named.Custom["AutoImageProcessor"] != nil || named.Custom["AutoFeatureExtractor"] != nil {
		return preprocessing{}, fmt.Errorf("%s: auto_map names a processor in the model's own Python code, which caplab cannot run", path)
	}
	key, class := "image_processor_type", cmp.Or(named.Class, named.Extractor, class)
	if named.Class == "" && named.Extractor != "" {
		key = "feature_extractor_type"
	}
	short := class
	for _, suffix := range []string{"Fast", "Pil", "ImageProcessor", "FeatureExtractor"} {
		short = strings.TrimSuffix(short, suffix)
	}
	if !slices.Contains(processorClasses, short) {
		return preprocessing{}, fmt.Errorf("%s: %s is %q, and caplab has the image processors of %s", path, key, class, strings.Join(processorClasses, ", "))
	}
	settings, err := readSection(path, defaultProcessor(short))
	if err != nil {
		return preprocessing{}, err
	}
	p, err := settings.preprocessing()
	if err != nil {
		return p, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// readSection decodes a file's image_processor section over defaults, or the whole file if it has none.
func readSection[T any](path string, defaults T) (T, error) {
	if nested, err := hasImageProcessor(path); err != nil {
		return defaults, err
	} else if !nested {
		err := fileio.ParseJSONFile(path, &defaults)
		return defaults, err
	}
	file := struct {
		Section T `json:"image_processor"`
	}{defaults}
	err := fileio.ParseJSONFile(path, &file)
	return file.Section, err
}

func hasImageProcessor(path string) (bool, error) {
	var file struct {
		Section *struct{} `json:"image_processor"`
	}
	err := fileio.ParseJSONFile(path, &file)
	return file.Section != nil, err
}

func (c processor) preprocessing() (p preprocessing, err error) {
	if p.filter = c.Filter; !p.filter.supported() {
		return p, fmt.Errorf("resample is %d, and caplab has 1 (Lanczos), 2 (bilinear) and 3 (bicubic)", c.Filter)
	}
	if err := errors.Join(c.setGeometry(&p), c.setRange(&p)); err != nil {
		return p, err
	}
	if bool(c.Pad) && c.class != convNextProcessor && c.PadSize != (extent{}) && c.PadSize.square() != p.size {
		return p, errors.New("do_pad with a pad_size is not supported")
	}
	return p, nil
}

func (c processor) setGeometry(p *preprocessing) error {
	size := c.Size
	switch {
	case !bool(c.Resize):
		return errors.New("do_resize is false, and caplab needs all images at one size")
	case c.class == clipProcessor && bool(c.UseSquareSize):
		size = extent{width: 224, height: 224} // whatever size says
	case size.bare > 0 && bool(c.BareIsSquare):
		size = extent{width: size.bare, height: size.bare}
	case size.bare > 0:
		size = extent{shortest: size.bare}
	}
	if size.invalid || max(size.shortest, size.width, size.height) > maxSide {
		return fmt.Errorf("size must be a shortest_edge, or a height and a width, of 1 to %d; longest_edge, max_height and max_width are not supported", maxSide)
	}
	if c.class == convNextProcessor {
		return c.setConvNextGeometry(p, size.shortest)
	}
	if !c.Crop {
		if p.size = size.square(); p.size == 0 {
			return errors.New("size is no square and do_center_crop is false, and caplab's encoders take square images")
		}
		return nil
	}
	if p.size = c.CropSize.square(); p.size == 0 {
		return errors.New("do_center_crop needs a crop_size that is a square")
	}
	if p.size > cmp.Or(size.shortest, min(size.width, size.height)) {
		return errors.New("crop_size is larger than size, and caplab does not pad images")
	}
	if p.shortest = size.shortest; size.shortest == 0 && size.square() != p.size {
		p.stretch = image.Pt(size.width, size.height)
	}
	return nil
}

// setConvNextGeometry crops a share of the image, but from 384 pixels up it stretches the whole.
func (c processor) setConvNextGeometry(p *preprocessing, size int) error {
	switch p.size = size; {
	case size == 0:
		return errors.New("size must be a shortest_edge for ConvNext's processor")
	case bool(c.Crop) && c.CropSize.square() != size:
		return errors.New("do_center_crop with a crop_size other than size is not supported for ConvNext's processor")
	case size >= 384:
		return nil
	case c.CropShare > 1 || c.CropShare*maxSide < float64(size):
		return fmt.Errorf("crop_pct is %v, and must be at most 1, and not scale an image past %d pixels", c.CropShare, maxSide)
	}
	p.shortest = int(float64(size) / c.CropShare)
	return nil
}

// setRange gives the mean and deviation that apply once bytes are divided by 255.
func (c processor) setRange(p *preprocessing) error {
	if !c.Normalize {
		c.Mean, c.Deviation = channels{0}, channels{1}
	}
	if !c.Rescale {
		c.RescaleFactor = 1
	}
	switch {
	case c.RescaleFactor <= 0:
		return fmt.Errorf("rescale_factor is %v, and must be above 0", c.RescaleFactor)
	case len(c.Mean) != 1 && len(c.Mean) != 3:
		return errors.New("image_mean must be one number or three")
	case len(c.Deviation) != 1 && len(c.Deviation) != 3 || slices.Min(c.Deviation) <= 0:
		return errors.New("image_std must be one number or three, all above 0")
	}
	scale := float32(255 * c.RescaleFactor)
	if math.Abs(float64(scale)-1) < 1e-4 { // 1/255, written with few digits
		scale = 1
	}
	for i := range 3 {
		p.mean[i], p.deviation[i] = c.Mean[i%len(c.Mean)]/scale, c.Deviation[i%len(c.Deviation)]/scale
	}
	return nil
}

// A flag is off where the file has null, as it is in Python, whatever its default.
type flag bool

func (f *flag) UnmarshalJSON(data []byte) error {
	*f = false
	return json.Unmarshal(data, (*bool)(f))
}

// An extent is a size in pixels, which a file gives as a bare number, as a
// height and a width, or as the length of the shorter side.
type extent struct {
	bare, width, height, shortest int
	invalid                       bool // it is none of those
}

// square returns the side of a square, or 0 for any other extent.
func (e extent) square() int {
	if e.width != e.height {
		return 0
	}
	return cmp.Or(e.bare, e.width)
}

func (e *extent) UnmarshalJSON(data []byte) error {
	var bare int
	var pair []int
	var named map[string]*int
	switch {
	case string(data) == "null":
	case json.Unmarshal(data, &bare) == nil && bare > 0:
		*e = extent{bare: bare}
	case json.Unmarshal(data, &pair) == nil && len(pair) == 2 && slices.Min(pair) > 0:
		*e = extent{height: pair[0], width: pair[1]}
	case json.Unmarshal(data, &named) == nil:
		maps.DeleteFunc(named, func(_ string, length *int) bool { return length == nil })
		length := func(key string) int { return max(0, *cmp.Or(named[key], new(0))) }
		*e = extent{width: length("width"), height: length("height"), shortest: length("shortest_edge")}
		if (len(named) != 1 || e.shortest == 0) && (len(named) != 2 || min(e.width, e.height) == 0) {
			*e = extent{invalid: true}
		}
	default:
		*e = extent{invalid: true}
	}
	return nil
}

// channels has a number for each colour, or one for all. It is empty if the file has anything else.
type channels []float32

func (c *channels) UnmarshalJSON(data []byte) error {
	var one float32
	var each []float32
	switch {
	case string(data) == "null":
	case json.Unmarshal(data, &one) == nil:
		*c = channels{one}
	case json.Unmarshal(data, &each) == nil:
		*c = each
	default:
		*c = nil
	}
	return nil
}
