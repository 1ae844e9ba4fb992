package experiment

// Model names a pretrained captioner, which takes the place of the encoder and the decoder.
type Model struct {
	// Name is a model on the Hugging Face hub, or a folder with its files. Empty means none.
	Name     string `json:"name" path:"maybe"`
	Revision string `json:"revision"`
	// Adapter is the folder of a LoRA adapter in PEFT's layout, which is added into the weights before anything else.
	Adapter string `json:"adapter,omitempty" path:"maybe"`
	// Prompt is what the model is asked about each image.
	Prompt string `json:"prompt" validate:"max=4000"`
	// Tiles is the most tiles on a side that an image is cut into; 1 is the whole image alone.
	Tiles int `json:"tiles" validate:"gte=0,lte=6"`
	// Detail is [FastDetail] for a tower that merges like tokens, and does under half the work. Empty means "full".
	Detail string `json:"detail" validate:"omitempty,oneof=full fast"`
}

// The values of [Model.Detail] and [LoRA.From] that are not the default.
const (
	FastDetail = "fast"
	FromAnswer = "answer"
)

// LoRA says how a pretrained captioner is fine-tuned: by adding to each projection
// of its language model a product of two thin matrices, times Alpha/Rank.
type LoRA struct {
	Rank  int     `json:"rank" validate:"gte=0,lte=512"`
	Alpha float64 `json:"alpha" validate:"gte=0"`
	// From is [FromAnswer] for an adapter that leaves the prompt as the pretrained model reads it. Empty means "prompt".
	From string `json:"from" validate:"omitempty,oneof=prompt answer"`
}

// Resolved returns the settings with the default of From in its one spelling, which is empty.
func (l LoRA) Resolved() LoRA {
	if l.From != FromAnswer {
		l.From = ""
	}
	return l
}

// Scale is the factor of the adapter's product.
func (l LoRA) Scale() float64 { return l.Alpha / float64(l.Rank) }

// namesModel reports whether the experiment has the sections model and lora, in place of encoder and decoder.
func (e Experiment) namesModel() bool { return e.Model.Name != "" }

// swapSections gives an experiment whose model.name has been set or cleared the
// defaults of its new sections, and drops the others.
func (e *Experiment) swapSections() {
	if !e.namesModel() {
		e.Model, e.LoRA, e.Encoder, e.Decoder = Model{}, LoRA{}, Default().Encoder, Default().Decoder
		return
	}
	e.Encoder, e.Decoder = Encoder{}, nil
	e.Model.Prompt, e.Model.Tiles, e.LoRA = "Write a short caption for this image.", 1, LoRA{Rank: 16, Alpha: 32}
}
