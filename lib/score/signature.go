package score

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
)

var tokenizerNames = map[Protocol]string{COCO: "ptb", NLTK: "words", Spaces: "spaces"}

// objectsVersion is a signature's version where objects are scored.
const objectsVersion = "3"

// sign builds a signature: "key:value" fields joined by bars. The settings of
// a single metric appear only when that metric was asked for.
func sign(items []Item, opts Options) string {
	fields := []string{
		"protocol:" + string(opts.Protocol),
		"tokenizer:" + tokenizerNames[opts.Protocol] + readingSteps(items, opts.Protocol),
		"images:" + strconv.Itoa(len(items)),
		"refs:" + referenceCount(items),
		"data:" + referenceDigest(items),
	}
	if slices.Contains(opts.Metrics, METEOR) {
		fields = append(fields, "meteor:"+meteorVariant(opts.Protocol))
	}
	if opts.Semantic != nil && slices.ContainsFunc(opts.Metrics, Metric.IsSemantic) {
		fields = append(fields, "bertscore:"+strings.ReplaceAll(opts.Semantic.Signature(), "|", ","))
	}
	if opts.Fit != nil && slices.Contains(opts.Metrics, SigLIPScore) {
		fields = append(fields, "siglip:"+opts.Fit.Signature())
	}
	// The version rises when a fix changes a score, and only where it does, so that other results stay comparable.
	version := "1"
	if classes := keysOf(classesOf(items, opts)); len(classes) > 0 && len(among(objectMetrics, opts.Metrics)) > 0 {
		fields = append(fields, fmt.Sprintf("classes:%d-%08x", len(classes), uint32(digest(classes))))
		version = objectsVersion
	}
	return strings.Join(append(fields, "version:"+version), "|")
}

// Outdated reports whether a fix to scoring has changed what items score since they were given a signature.
func Outdated(signature string, items []Item) bool {
	fields := signatureFields(signature)
	if fields["classes"] != "" && fields["version"] != objectsVersion {
		return true
	}
	steps := strings.Split(readingSteps(items, Protocol(fields["protocol"])), "+")
	return slices.ContainsFunc(steps, func(step string) bool { return !strings.Contains(signature, step) })
}

func meteorVariant(protocol Protocol) string {
	if protocol == NLTK {
		return "nltk"
	}
	return "1.5"
}

// referenceCount is "5" or, where images differ, "4-7".
func referenceCount(items []Item) string {
	fewest, most := len(items[0].References), 0
	for _, item := range items {
		fewest, most = min(fewest, len(item.References)), max(most, len(item.References))
	}
	if fewest == most {
		return strconv.Itoa(most)
	}
	return fmt.Sprintf("%d-%d", fewest, most)
}

// referenceDigest ignores the order of the images and of their references.
func referenceDigest(items []Item) string {
	var sum uint64
	for _, item := range items {
		sum += digest(slices.Sorted(slices.Values(item.References)))
	}
	return fmt.Sprintf("%08x", uint32(sum>>32))
}

func digest(texts []string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(strings.Join(texts, "\x00"))) // A hash's Write never fails.
	return h.Sum64()
}

func signatureFields(signature string) map[string]string {
	fields := make(map[string]string)
	for field := range strings.SplitSeq(signature, "|") {
		key, value, _ := strings.Cut(field, ":")
		fields[key] = value
	}
	return fields
}

// ImagesOf returns how many images a signature's scores rest on, and text that is equal
// for scores of the same images and references. They are 0 and "" if it does not say.
func ImagesOf(signature string) (count int, set string) {
	fields := signatureFields(signature)
	if count, _ = strconv.Atoi(fields["images"]); count > 0 {
		set = fields["images"] + "-" + fields["data"]
	}
	return count, set
}
