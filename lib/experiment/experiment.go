package experiment

import (
	"cmp"

	"github.com/caplab/caplab/internal/base/records"
)

// An Experiment is everything that decides a run. Each field's json tag is its
// key in YAML and for [Experiment.Set], and its validate tag gives its range.
//
// A setting added in a later release must do nothing at its zero value. That
// keeps stored runs readable, and their fingerprints as they were.
type Experiment struct {
	Name string   `json:"name" validate:"required,max=200"`
	Tags []string `json:"tags"`
	Seed uint64   `json:"seed"`
	Data Data     `json:"data"`
	// An experiment has either a Model with its LoRA, or an Encoder and a Decoder.
	Model   Model   `json:"model,omitzero"`
	LoRA    LoRA    `json:"lora,omitzero"`
	Encoder Encoder `json:"encoder,omitzero"`
	Decoder Decoder `json:"decoder" validate:"required"`
	// Loss is nil for cross-entropy.
	Loss  Loss  `json:"loss"`
	Train Train `json:"train"`
	// SelfCritical is a second stage, after Train.
	SelfCritical SelfCritical `json:"self_critical"`
	// Ensemble, above 1, trains so many models, with the seeds from Seed up,
	// and captions with them all.
	Ensemble int    `json:"ensemble" validate:"gte=0,lte=64"`
	Search   Search `json:"search"`
	Score    Score  `json:"score"`
}

// Data says where the images and captions are, and how they become examples.
type Data struct {
	// Dir is the data set's folder, in which the rest is found unless named.
	Dir string `json:"dir" path:"true"`
	// Source tells a user who lacks the data where to get it.
	Source string `json:"source"`
	Images string `json:"images" path:"true"`
	// Captions is a file, a folder of texts, or [EmbeddedCaptions].
	Captions string `json:"captions" path:"captions"`
	// ImageField and CaptionField name a table's fields, where its own names and
	// values leave a doubt. CaptionField may name several, with commas between them.
	ImageField   string `json:"image_field"`
	CaptionField string `json:"caption_field"`
	// PromptField holds each image's own prompt, or is "none". Empty means the question, in records that have one.
	PromptField string `json:"prompt_field,omitempty"`
	// Features stands in for the encoder: a .npy file beside its .ids.txt, or a
	// folder with a .npy for each image.
	Features string `json:"features" path:"true"`
	// Style makes captions from object labels, unless Captions is set. Empty
	// means the data's own captions, or fluent ones if it has only objects.
	Style string `json:"style" validate:"omitempty,oneof=baseline fluent spatial"`
	// Drafts is [UseDrafts] to train on, and score against, captions that are still as
	// a model wrote them, where an image has no other. Empty means "skip".
	Drafts string `json:"drafts" validate:"omitempty,oneof=skip use"`
	// Twins is [ExactTwins] if only files with the same bytes are one picture. Empty
	// means "alike", which also joins resized copies and the frames of a burst.
	Twins string `json:"twins" validate:"omitempty,oneof=alike exact"`
	// MaxLost is the share of images that may be missing or unreadable.
	MaxLost float64 `json:"max_lost" validate:"gte=0,lte=1"`
	// TrainList, ValList and TestList are files with an image's name on each line.
	// Each replaces that split of the data's own, and leaves the other two.
	TrainList string `json:"train_list" path:"true"`
	ValList   string `json:"val_list" path:"true"`
	TestList  string `json:"test_list" path:"true"`
	// ValShare, TestShare and SplitSeed divide data that has no splits of its
	// own. The split does not follow Seed, so that seeds can be compared.
	ValShare  float64 `json:"val_share" validate:"gt=0,lt=1"`
	TestShare float64 `json:"test_share" validate:"gte=0,lt=1"`
	SplitSeed uint64  `json:"split_seed"`
	// TrainLimit and ValLimit are the most images that a split keeps, drawn by
	// SplitSeed. A higher limit keeps those of a lower one, and 0 keeps all.
	TrainLimit int `json:"train_limit" validate:"gte=0"`
	ValLimit   int `json:"val_limit" validate:"gte=0"`
	// MinCount is how often the training split must use a word for it to be learned.
	MinCount int `json:"min_count" validate:"gte=1"`
	// MaxWords is where longer captions are cut, for training only. A pretrained captioner counts
	// tokens. Zero follows the data, and a run stores the limit that it came to.
	MaxWords int `json:"max_words" validate:"gte=0,lte=1024"`
}

// The values of [Data.Drafts] and [Data.Twins] that are not the default.
const (
	UseDrafts  = "use"
	ExactTwins = "exact"
)

// EmbeddedCaptions is the [Data.Captions] that reads them from the photos' own XMP, IPTC or EXIF.
const EmbeddedCaptions = "embedded"

// Reading returns the data's settings as this experiment's model reads it. One from scratch
// takes no prompts, and a prompt with fields in braces is filled in for each image.
func (e Experiment) Reading() Data {
	if !e.namesModel() && e.Data.PromptField == "" {
		e.Data.PromptField = records.NoPrompts
	} else if records.FieldsIn(e.Model.Prompt) != nil {
		e.Data.PromptField = e.Model.Prompt
	}
	return e.Data
}

// ConvEncoder names the small convolutional encoder that is trained from scratch.
const ConvEncoder = "conv"

// Encoder says how an image becomes features.
type Encoder struct {
	// Name is a model on the Hugging Face hub, a folder with its files, or [ConvEncoder].
	Name     string `json:"name" path:"maybe" validate:"required"`
	Revision string `json:"revision"`
	// Grid is the side of the grid of regions that the decoder gets beside the
	// pooled vector. With 0 it gets the pooled vector alone.
	Grid int `json:"grid" validate:"gte=0,lte=64"`
	// Resize is "squash" to stretch the whole image to the encoder's square.
	// Empty means as the encoder's authors did, which may crop the edges.
	Resize string `json:"resize" validate:"omitempty,oneof=squash"`
	// Tune is how many of a pretrained encoder's last blocks train with the
	// decoder. Batch norm keeps its statistics.
	Tune int `json:"tune" validate:"gte=0"`
	// Precision is how the cache stores features.
	Precision string `json:"precision" validate:"oneof=float16 float32"`
	// Standardize centres and scales frozen features by the training split's statistics.
	Standardize bool `json:"standardize"`
	// Size and Width are the image's side in pixels and the last layer's
	// channels, for [ConvEncoder] only.
	Size  int `json:"size" validate:"gte=8,lte=512"`
	Width int `json:"width" validate:"gte=4,lte=2048"`
}

// Train says how the model learns.
type Train struct {
	// Init is a run whose best weights the model starts from. Its vocabulary is
	// extended by the new words. For a pretrained captioner it may be a folder with a PEFT adapter.
	Init   string `json:"init"`
	Epochs int    `json:"epochs" validate:"gte=0,lte=100000"`
	// Batch is the number of examples in a step. An example is an image with up
	// to Captions of its captions, which share the work done on the image.
	Batch    int `json:"batch" validate:"gte=1,lte=65536"`
	Captions int `json:"captions" validate:"gte=1,lte=100"`
	// LearningRate is reached after the share Warmup of all steps, and then follows Schedule.
	LearningRate float64 `json:"learning_rate" validate:"gt=0"`
	Warmup       float64 `json:"warmup" validate:"gte=0,lt=1"`
	Schedule     string  `json:"schedule" validate:"oneof=cosine linear constant"`
	// EncoderLearningRate takes its place for the encoder's weights, unless it is 0.
	EncoderLearningRate float64 `json:"encoder_learning_rate" validate:"gte=0"`
	// WeightDecay is AdamW's, and spares biases and norms.
	WeightDecay float64 `json:"weight_decay" validate:"gte=0,lte=10"`
	Beta1       float64 `json:"beta1" validate:"gte=0,lt=1"`
	Beta2       float64 `json:"beta2" validate:"gte=0,lt=1"`
	// ClipNorm bounds the norm of the whole gradient; 0 is no bound.
	ClipNorm       float64 `json:"clip_norm" validate:"gte=0"`
	LabelSmoothing float64 `json:"label_smoothing" validate:"gte=0,lt=1"`
	// WordDropout is the share of the words that the decoder reads as unknown.
	WordDropout float64 `json:"word_dropout" validate:"gte=0,lt=1"`
	// Flip swaps an image's left and right half of the time.
	Flip bool `json:"flip"`
	// Average is the decay, at each step, of a moving mean of the weights, which
	// is then what is validated and saved. With 0 there is none.
	Average float64 `json:"average" validate:"gte=0,lt=1"`
	// BestBy is the validation metric that picks the best checkpoint: loss, bleu4,
	// cider, a registered metric, or the name of the experiment's own loss.
	BestBy string `json:"best_by"`
	// Patience ends training after so many epochs with no gain in StopBy, which
	// defaults to BestBy. With 0, every epoch runs.
	Patience int    `json:"patience" validate:"gte=0"`
	StopBy   string `json:"stop_by"`
	// KeepEpochs keeps every epoch's checkpoint beside the best and the last.
	KeepEpochs bool `json:"keep_epochs"`
	// CheckpointSeconds is the most training that a killed process loses.
	CheckpointSeconds float64 `json:"checkpoint_seconds" validate:"gte=0,lte=86400"`
}

// SelfCritical says how a trained model goes on to learn from the CIDEr-D of
// its own samples. What it does not say is as in [Train].
type SelfCritical struct {
	// Epochs is 0 for no such stage.
	Epochs       int     `json:"epochs" validate:"gte=0,lte=100000"`
	LearningRate float64 `json:"learning_rate" validate:"gte=0"`
	// Samples are drawn for each image, at Temperature.
	Samples     int     `json:"samples" validate:"omitempty,gte=2,lte=100"`
	Temperature float64 `json:"temperature" validate:"omitempty,gte=0.01,lte=10"`
}

// Resolved returns the settings with each zero replaced by what it stands for.
func (s SelfCritical) Resolved() SelfCritical {
	return SelfCritical{s.Epochs, cmp.Or(s.LearningRate, 5e-5), cmp.Or(s.Samples, 5), cmp.Or(s.Temperature, 1)}
}

// Score says how a trained model is scored.
type Score struct {
	Protocol string `json:"protocol" validate:"oneof=coco nltk spaces"`
	// Metrics are metric keys, or the sets quick and full. None means all that
	// need no neural network.
	Metrics []string `json:"metrics"`
	// Splits are scored when training ends, those that the data has.
	Splits []string `json:"splits" validate:"dive,oneof=train val test"`
}

// Default returns the settings on which every experiment file builds.
func Default() Experiment {
	return Experiment{
		Name: "experiment",
		Seed: 1,
		Data: Data{MaxLost: 0.05, ValShare: 0.1, TestShare: 0.1, MinCount: 1},
		Encoder: Encoder{
			Name: "google/siglip-base-patch16-224", Grid: 4, Precision: "float16", Standardize: true,
			Size: 48, Width: 64,
		},
		Decoder: DefaultTransformer(),
		Train: Train{
			Epochs: 8, Batch: 32, Captions: 5,
			LearningRate: 1e-3, Warmup: 0.05, Schedule: "cosine",
			WeightDecay: 0.05, Beta1: 0.9, Beta2: 0.98, ClipNorm: 1, LabelSmoothing: 0.1,
			BestBy: "cider", CheckpointSeconds: 60,
		},
		Search: Search{Beam: 3, LengthPenalty: 0.7},
		Score:  Score{Protocol: "coco", Splits: []string{"val", "test"}},
	}
}
