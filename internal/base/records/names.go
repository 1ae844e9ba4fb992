package records

import (
	"regexp"
	"slices"
	"strings"
)

// What people call their fields. A list of names is matched against a field's
// whole name, as plainName spells it; a list of words, against any word of it.
// Where order matters, the likeliest is first.
var (
	imageNames = []string{"image", "file_name", "filename", "image_name", "image_file", "image_path", "image_filename", "img_path", "file_path", "filepath", "file", "path", "img", "photo", "picture"}
	imageWords = []string{"image", "images", "img", "photo", "picture", "file", "filename", "filepath", "path", "jpg", "jpeg", "png", "webp"}
	// otherImageWords mark an image that goes with the one that is captioned.
	otherImageWords = []string{"mask", "seg", "segmentation", "depth", "thumb", "thumbnail", "conditioning"}
	sizeWords       = []string{"width", "height", "size", "count", "length"}
	idNames         = []string{"image_id", "imageid", "img_id", "cocoid", "coco_id", "imgid", "photo_id", "question_id", "id", "key"}

	captionNames    = []string{"caption", "captions", "caption_str", "caption_text"}
	textNames       = []string{"text", "txt"}
	describingWords = []string{"caption", "captions", "comment", "description", "descriptions", "sentence", "sentences"}
	referenceNames  = []string{"reference", "references", "ref", "refs", "gt", "gts", "ground_truth", "gt_caption", "gt_captions", "reference_caption", "reference_captions"}
	referenceWords  = []string{"reference", "references", "ref", "refs", "gt", "gts", "truth", "true", "gold", "target", "targets", "label", "labels", "actual", "original"}
	predictionWords = []string{"prediction", "predictions", "predicted", "predict", "pred", "preds", "generated", "generation", "hypothesis", "hyp", "candidate"}
	outputNames     = []string{"output", "response", "model_output", "model_response"}

	// modelWords and askingWords are the two sides of a conversation.
	modelWords  = []string{"gpt", "assistant"}
	askingWords = []string{"human", "user", "system"}
	userWords   = askingWords[:2]
	speechNames = []string{"value", "content", "text"}
	// questionNames and answerNames are those of LLaVA, ms-swift, maestro, Alpaca and the sets on Hugging Face.
	questionNames = []string{"question", "instruction", "query", "prefix", "prompt", "problem", "input"}
	answerNames   = []string{"multiple_choice_answer", "answer", "response", "suffix", "output", "completion", "solution", "answers"}
	promptWords   = []string{"prompt", "question", "instruction", "query", "input"}

	splitNames = []string{"split", "set", "set_name", "subset", "partition", "sheet"}
	// withdrawnNames are flags by which annotators take a caption back: VizWiz's, and Label Studio's.
	withdrawnNames = []string{"is_rejected", "is_precanned", "was_cancelled"}
)

var (
	camelCase = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	word      = regexp.MustCompile(`\p{L}+`)
)

// wordsOf splits a field's name into lower-case words, and drops its numbers.
func wordsOf(name string) []string {
	return word.FindAllString(strings.ToLower(camelCase.ReplaceAllString(name, "$1 $2")), -1)
}

// plainName spells "File Name", "fileName" and "file_name2" alike.
func plainName(name string) string {
	if len(name) > 40 { // no known name, and perhaps one of a million keys
		return name
	}
	return strings.Join(wordsOf(name), "_")
}

// isKnownName reports whether a value is a field's usual name, and not an id such as img7.
func isKnownName(value string) bool {
	name := plainName(value)
	return slices.Contains(slices.Concat(captionNames, textNames, describingWords, referenceNames, predictionWords, splitNames[:1]), name) ||
		isImageName(value)
}

func isImageName(value string) bool {
	if strings.ContainsAny(value, "0123456789") {
		return false
	}
	name := plainName(value)
	return slices.Contains(imageNames, name) || slices.Contains(idNames, name)
}
